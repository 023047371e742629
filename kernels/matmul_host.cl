// C = A B in the shape that suits a driver on the host's processor: one thread per block, explicit
// vectors and no barriers. The thread packs a TILE_K x ITEM_N panel of B, which then stays in its
// cache, and sweeps TILE_M rows of A past it with ITEM_M x ITEM_N outputs in registers.

#define VECTORS (ITEM_N / WIDTH)

KERNEL matmul_tuned(GLOBAL const element *restrict a, GLOBAL const element *restrict b,
                    GLOBAL element *restrict c) {
    const uint column = BLOCK_INDEX_X * ITEM_N;
    const uint first_row = BLOCK_INDEX_Y * TILE_M, end_row = MIN(first_row + TILE_M, M);
    vec panel[TILE_K][VECTORS];

    // NVIDIA's compiler would unroll both outer loops at small sizes, which takes it minutes.
#pragma unroll 1
    for (uint start = 0; start < K; start += TILE_K) {
        const uint depth = MIN(TILE_K, K - start);
        for (uint k = 0; k < depth; k++)
#pragma unroll
            for (int j = 0; j < VECTORS; j++) {
                // Rows lie too far apart for the processor to foresee.
                PREFETCH(b + (size_t)(start + k + 8) * N + column + j * WIDTH);
                panel[k][j] = load_vector(b, K, N, 1, ITEM_N, start + k, column + j * WIDTH);
            }

#pragma unroll 1
        for (uint row = first_row; row < end_row; row += ITEM_M) {
            GLOBAL const element *a_rows[ITEM_M];
            vec sums[ITEM_M][VECTORS];
#pragma unroll
            for (int i = 0; i < ITEM_M; i++) {
                a_rows[i] = a + MIN(row + i, M - 1) * K + start;
#pragma unroll
                for (int j = 0; j < VECTORS; j++) {
                    sums[i][j] = SPLAT(0);
                    PREFETCH(c + (size_t)(row + i) * N + column + j * WIDTH);
                }
            }
#pragma unroll 2
            for (size_t k = 0; k < depth; k++) {
#pragma unroll
                for (int i = 0; i < ITEM_M; i++)
#pragma unroll
                    for (int j = 0; j < VECTORS; j++)
                        sums[i][j] = MAD(SPLAT(a_rows[i][k]), panel[k][j], sums[i][j]);
            }
#pragma unroll
            for (int i = 0; i < ITEM_M; i++) {
#pragma unroll
                for (int j = 0; j < VECTORS; j++) {
                    if (row + i >= end_row)
                        continue;
                    if (start > 0)
                        sums[i][j] = sums[i][j] + load_vector(c, M, N, 1, ITEM_N, row + i, column + j * WIDTH);
                    store_vector(c, M, N, 1, ITEM_N, row + i, column + j * WIDTH, sums[i][j]);
                }
            }
        }
    }
}
