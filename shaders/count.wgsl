// The least that a kernel can do and still prove that it ran, in order.

@group(0) @binding(0) var<storage, read_write> launches: array<u32>;

@compute @workgroup_size(1)
fn count() {
    launches[0] += 1u;
}
