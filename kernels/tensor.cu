// Peak tensor-core arithmetic: every warp adds A B to CHAINS accumulators, over and over.
//
// Each chain has a B of its own and all reach the output, so none can be dropped or merged. The
// inputs are small integers, so the sums are exact and show a single missing product.
//
// Given: FORMAT (the bits of an input: 32 for TF32, 16 or 8), A_WORDS, B_WORDS and SUMS (the
// registers that a thread holds of A, B and the result), and ELEMENT (the type of the sums).

// Turing has only the smaller shapes, and no TF32.
FUNCTION void multiply_add(element *d, const uint *a, const uint *b) {
#if FORMAT == 32
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif FORMAT == 16 && B_WORDS == 2
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif FORMAT == 16
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
                 " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(b[0]));
#elif B_WORDS == 2
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(d[0]), "+r"(d[1])
                 : "r"(a[0]), "r"(b[0]));
#endif
}

// `left` and `right` hold one warp's registers, a register of all 32 threads at a time.
KERNEL tensor_peak(const uint *restrict left, const uint *restrict right, element *restrict sums, uint trips) {
    const uint lane = THREAD_X % 32;
    uint a[A_WORDS], b[CHAINS][B_WORDS];
    element d[CHAINS][SUMS] = {};
#pragma unroll
    for (int word = 0; word < A_WORDS; word++)
        a[word] = left[word * 32 + lane];
#pragma unroll
    for (int word = 0; word < CHAINS * B_WORDS; word++)
        b[word / B_WORDS][word % B_WORDS] = right[word * 32 + lane];

#pragma unroll 1
    for (uint trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int step = 0; step < ROUNDS_PER_TRIP * CHAINS; step++)
            multiply_add(d[step % CHAINS], a, b[step % CHAINS]);
    }

#pragma unroll
    for (int i = 0; i < SUMS; i++) {
        element sum = d[0][i];
#pragma unroll
        for (int c = 1; c < CHAINS; c++)
            sum += d[c][i];
        sums[(BLOCK_INDEX_X * BLOCK_X + THREAD_X) * SUMS + i] = sum;
    }
}
