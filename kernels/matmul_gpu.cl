// C = A B in the shape that suits a GPU. A block stages TILE_K columns of A and rows of B in
// shared memory, and each thread keeps ITEM_M x ITEM_N outputs in registers.
//
// A thread's vectors lie a block's width apart, not side by side, so that a warp reads shared
// memory without bank conflicts and writes C in whole lines.

#define THREADS (BLOCK_X * BLOCK_Y)
#define A_LOADS (TILE_M * TILE_K / WIDTH / THREADS)
#define B_LOADS (TILE_K * TILE_N / WIDTH / THREADS)
#define A_ROW(load) ((thread + (load) * THREADS) / (TILE_K / WIDTH))
#define A_COLUMN(load) ((thread + (load) * THREADS) % (TILE_K / WIDTH) * WIDTH)
#define B_ROW(load) ((thread + (load) * THREADS) / (TILE_N / WIDTH))
#define B_VECTOR(load) ((thread + (load) * THREADS) % (TILE_N / WIDTH))

FUNCTION void fetch(GLOBAL const element *a, GLOBAL const element *b, uint start, vec *a_next, vec *b_next) {
    const uint thread = THREAD_Y * BLOCK_X + THREAD_X;
#pragma unroll
    for (int load = 0; load < A_LOADS; load++)
        a_next[load] = load_vector(a, M, K, TILE_M, TILE_K, BLOCK_INDEX_Y * TILE_M + A_ROW(load),
                                   start + A_COLUMN(load));
#pragma unroll
    for (int load = 0; load < B_LOADS; load++)
        b_next[load] = load_vector(b, K, N, TILE_K, TILE_N, start + B_ROW(load),
                                   BLOCK_INDEX_X * TILE_N + B_VECTOR(load) * WIDTH);
}

KERNEL matmul_tuned(GLOBAL const element *restrict a, GLOBAL const element *restrict b,
                    GLOBAL element *restrict c) {
    // A is transposed, so that a thread's rows load as vectors. The spare vector spreads the
    // transposing stores over the banks.
    SHARED vec a_tile[TILE_K][TILE_M / WIDTH + 1];
    SHARED vec b_tile[TILE_K][TILE_N / WIDTH];
    const uint thread = THREAD_Y * BLOCK_X + THREAD_X;

    vec sums[ITEM_M][ITEM_N / WIDTH];
#pragma unroll
    for (int i = 0; i < ITEM_M; i++)
#pragma unroll
        for (int j = 0; j < ITEM_N / WIDTH; j++)
            sums[i][j] = SPLAT(0);

    vec a_next[A_LOADS], b_next[B_LOADS];
    if (STAGING)
        fetch(a, b, 0, a_next, b_next);
#pragma unroll 1
    for (uint start = 0; start < K; start += TILE_K) {
        if (!STAGING)
            fetch(a, b, start, a_next, b_next);
#pragma unroll
        for (int load = 0; load < A_LOADS; load++)
#pragma unroll
            for (int lane = 0; lane < WIDTH; lane++)
                ((SHARED_POINTER element *)a_tile[A_COLUMN(load) + lane])[A_ROW(load)] = LANE(a_next[load], lane);
#pragma unroll
        for (int load = 0; load < B_LOADS; load++)
            b_tile[B_ROW(load)][B_VECTOR(load)] = b_next[load];
        BARRIER();

        // With STAGING, the next tiles travel into registers while these are multiplied.
        if (STAGING && start + TILE_K < K)
            fetch(a, b, start + TILE_K, a_next, b_next);
#pragma unroll
        for (int k = 0; k < TILE_K; k++) {
            vec a_part[ITEM_M / WIDTH], b_part[ITEM_N / WIDTH];
#pragma unroll
            for (int i = 0; i < ITEM_M / WIDTH; i++)
                a_part[i] = a_tile[k][i * BLOCK_Y + THREAD_Y];
#pragma unroll
            for (int j = 0; j < ITEM_N / WIDTH; j++)
                b_part[j] = b_tile[k][j * BLOCK_X + THREAD_X];
#pragma unroll
            for (int i = 0; i < ITEM_M; i++)
#pragma unroll
                for (int j = 0; j < ITEM_N / WIDTH; j++)
                    sums[i][j] = MAD(SPLAT(LANE(a_part[i / WIDTH], i % WIDTH)), b_part[j], sums[i][j]);
        }
        BARRIER();
    }

#pragma unroll
    for (int i = 0; i < ITEM_M; i++) {
        const uint row = BLOCK_INDEX_Y * TILE_M + (i / WIDTH * BLOCK_Y + THREAD_Y) * WIDTH + i % WIDTH;
#pragma unroll
        for (int j = 0; j < ITEM_N / WIDTH; j++) {
            const uint column = BLOCK_INDEX_X * TILE_N + (j * BLOCK_X + THREAD_X) * WIDTH;
            store_vector(c, M, N, TILE_M, TILE_N, row, column, sums[i][j]);
        }
    }
}
