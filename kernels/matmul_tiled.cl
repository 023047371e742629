// C = A B with one output per thread, through square tiles in shared memory.

#define TILE BLOCK_X

KERNEL matmul_tiled(GLOBAL const element *restrict a, GLOBAL const element *restrict b,
                    GLOBAL element *restrict c) {
    SHARED element a_tile[TILE][TILE];
    SHARED element b_tile[TILE][TILE];
    const uint x = THREAD_X, y = THREAD_Y;
    const uint column = BLOCK_INDEX_X * TILE + x;
    const uint row = BLOCK_INDEX_Y * TILE + y;
    element sum = 0;
    for (uint start = 0; start < K; start += TILE) {
        a_tile[y][x] = row < M && start + x < K ? a[row * K + start + x] : 0;
        b_tile[y][x] = column < N && start + y < K ? b[(start + y) * N + column] : 0;
        BARRIER();
#pragma unroll
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        BARRIER();
    }
    if (row < M && column < N)
        c[row * N + column] = sum;
}
