// One cell per thread, with every neighbour loaded from memory.

KERNEL stencil_naive(GLOBAL const element *restrict in, GLOBAL element *restrict out, WEIGHTS) {
    const element weights[] = {w0, w1, w2, w3, w4};
    const uint x = BLOCK_INDEX_X * BLOCK_X + THREAD_X;
    const uint row = BLOCK_INDEX_Y * BLOCK_Y + THREAD_Y;
    const uint y = DIMENSIONS == 3 ? row : 0, z = DIMENSIONS == 3 ? BLOCK_INDEX_Z : row;
    if (x >= NX || y >= NY || z >= NZ)
        return;
    GLOBAL const element *centre = in + INPUT_AT((size_t)x, y, z);
    element result = w0 * centre[0];
#pragma unroll
    for (int r = 1; r <= RADIUS; r++) {
        element ring = centre[-r] + centre[r];
        if (DIMENSIONS == 3)
            ring = ring + centre[-r * IN_ROW] + centre[r * IN_ROW];
        ring = ring + centre[-r * IN_PLANE] + centre[r * IN_PLANE];
        result += weights[r] * ring;
    }
    out[OUTPUT_AT((size_t)x, y, z)] = result;
}
