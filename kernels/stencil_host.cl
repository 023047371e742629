// The shape that suits a driver on the host's processor. One thread per block streams whole rows,
// ITEM_Z planes at a time, through a tile of TILE_Y rows whose planes stay in its cache.

KERNEL stencil_tuned(GLOBAL const element *restrict in, GLOBAL element *restrict out, WEIGHTS) {
    const element weights[] = {w0, w1, w2, w3, w4};
    const size_t first_y = BLOCK_INDEX_Y * TILE_Y, end_y = MIN(first_y + TILE_Y, NY);
    const size_t first_z = BLOCK_INDEX_Z * TILE_Z, end_z = MIN(first_z + TILE_Z, NZ);

#pragma unroll 1
    for (size_t z = first_z; z < end_z; z += ITEM_Z) {
#pragma unroll 1
        for (size_t y = first_y; y < end_y; y++) {
#pragma unroll 1
            for (size_t x = 0; x < NX; x += WIDTH) {
                GLOBAL const element *base = in + INPUT_AT(x, y, z);
                // After the tile's last row come the first rows of the next planes.
                size_t ahead = PREFETCH_BYTES / sizeof(element);
                if (x + ahead >= (end_y - y) * IN_ROW)
                    ahead += ITEM_Z * IN_PLANE - (end_y - first_y) * IN_ROW;
                vec column[ITEM_Z + 2 * RADIUS];
#pragma unroll
                for (int i = 0; i < ITEM_Z + 2 * RADIUS; i++)
                    column[i] = VECTOR_AT(base + (i - RADIUS) * IN_PLANE);
#pragma unroll
                for (int i = 0; i < ITEM_Z; i++) {
                    GLOBAL const element *centre = base + i * IN_PLANE;
                    // A core waits for its cache's hits too, so its own prefetcher runs out of slots.
                    if (PREFETCH_BYTES > 0)
                        PREFETCH(centre + RADIUS * IN_PLANE + ahead);
                    vec line[2 * SIDE_VECTORS + 1];
                    load_line(line, centre, column[i + RADIUS]);
                    vec result = SPLAT(w0) * column[i + RADIUS];
#pragma unroll
                    for (int r = 1; r <= RADIUS; r++) {
                        const vec ring = ring_sum(line, centre, column[i + RADIUS - r], column[i + RADIUS + r], r);
                        result = MAD(SPLAT(weights[r]), ring, result);
                    }
                    STORE_ONCE((GLOBAL vec *)(out + OUTPUT_AT(x, y, z + i)), result);
                }
            }
        }
    }
}
