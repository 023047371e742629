// The shape that suits a GPU. A thread takes a vector of cells and marches TILE_Z planes along z,
// keeping the column's last values in registers, so each plane is loaded once. Its neighbours in
// x and y are its block's own loads, which hit in L1.

KERNEL stencil_tuned(GLOBAL const element *restrict in, GLOBAL element *restrict out, WEIGHTS) {
    const element weights[] = {w0, w1, w2, w3, w4};
    const uint x = (BLOCK_INDEX_X * BLOCK_X + THREAD_X) * WIDTH;
    const uint y = BLOCK_INDEX_Y * BLOCK_Y + THREAD_Y;
    const uint first = BLOCK_INDEX_Z * TILE_Z, end = MIN(first + TILE_Z, NZ);
    if (x >= NX || y >= NY)
        return;

    GLOBAL const element *centre = in + INPUT_AT(x, y, first);
    vec column[2 * RADIUS + 1];
#pragma unroll
    for (int i = 1; i <= 2 * RADIUS; i++)
        column[i] = VECTOR_AT(centre + (i - 1 - RADIUS) * IN_PLANE);

    for (uint z = first; z < end; z++, centre += IN_PLANE) {
#pragma unroll
        for (int i = 0; i < 2 * RADIUS; i++)
            column[i] = column[i + 1];
        column[2 * RADIUS] = VECTOR_AT(centre + RADIUS * IN_PLANE);

        vec line[2 * SIDE_VECTORS + 1];
        load_line(line, centre, column[RADIUS]);
        vec result = SPLAT(w0) * column[RADIUS];
#pragma unroll
        for (int r = 1; r <= RADIUS; r++)
            result = MAD(SPLAT(weights[r]), ring_sum(line, centre, column[RADIUS - r], column[RADIUS + r], r), result);
        *(GLOBAL vec *)(out + OUTPUT_AT(x, y, z)) = result;
    }
}
