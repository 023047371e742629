// C = A B, row-major, with one output per thread. Neighbouring threads read neighbouring columns.

KERNEL matmul_naive(GLOBAL const element *restrict a, GLOBAL const element *restrict b,
                    GLOBAL element *restrict c) {
    const uint column = BLOCK_INDEX_X * BLOCK_X + THREAD_X;
    const uint row = BLOCK_INDEX_Y * BLOCK_Y + THREAD_Y;
    if (row >= M || column >= N)
        return;
    element sum = 0;
    for (uint k = 0; k < K; k++)
        sum += a[row * K + k] * b[k * N + column];
    c[row * N + column] = sum;
}
