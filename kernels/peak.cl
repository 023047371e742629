// Peak arithmetic: a ring of CHAINS values, each of which adds `step` times its neighbour.
//
// The chains are independent within a round, so they fill the pipelines, yet none can be dropped
// or merged. The result grows with every round, so the host can tell a loop that was cut short.

KERNEL peak(GLOBAL const vec *restrict seeds, GLOBAL vec *restrict sums, uint trips, STEP_TYPE step) {
    const uint id = BLOCK_INDEX_X * BLOCK_X + THREAD_X;
    const vec factor = SPLAT(step);
    vec x[CHAINS];
    x[0] = seeds[id];
#pragma unroll
    for (int c = 1; c < CHAINS; c++)
        x[c] = x[c - 1] + x[0];

#pragma unroll 1
    for (uint trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int round = 0; round < ROUNDS_PER_TRIP; round++) {
#pragma unroll
            for (int c = 0; c < CHAINS; c++)
                x[c] = MAD(x[(c + 1) % CHAINS], factor, x[c]);
        }
    }

    vec sum = x[0];
#pragma unroll
    for (int c = 1; c < CHAINS; c++)
        sum = sum + x[c];
    sums[id] = sum;
}
