// Shared-memory bandwidth: a block copies a table in, then each thread sums ROWS entries of it,
// `trips` times over. The column moves with each trip, so no load can be kept in a register.

KERNEL shared_sum(GLOBAL const vec *restrict data, GLOBAL vec *restrict sums, uint trips) {
    SHARED vec table[ROWS][COLUMNS];
    for (uint i = THREAD_X; i < ROWS * COLUMNS; i += BLOCK_X)
        table[i / COLUMNS][i % COLUMNS] = data[i];
    BARRIER();

    vec even = SPLAT(0), odd = SPLAT(0);
    for (uint trip = 0; trip < trips; trip++) {
        const uint column = (THREAD_X + trip) % COLUMNS;
#pragma unroll
        for (int row = 0; row < ROWS; row += 2) {
            even = even + table[row][column];
            odd = odd + table[row + 1][column];
        }
    }
    sums[BLOCK_INDEX_X * BLOCK_X + THREAD_X] = even + odd;
}
