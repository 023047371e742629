// The least that a kernel can do and still prove that it ran, in order.

KERNEL count(GLOBAL uint *launches) {
    launches[0] += 1;
}
