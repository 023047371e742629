// Read bandwidth: sums words, so that the host can check that every one was read.
//
// The data is `chunks` chunks of `items` vectors per thread. Each block sums `passes` chunks,
// `stride` apart. Blocks beyond the last chunk wrap around, and so read the data again.

KERNEL read_sum(GLOBAL const vec *restrict data, GLOBAL uint *restrict sums,
                uint chunks, uint items, uint passes, uint stride) {
    const uint first = FOLDED_BLOCK_INDEX % chunks;
    // Each stream reads its own part of the chunk: a processor prefetches several at once.
    const uint stream_length = items / STREAMS * BLOCK_X;
    vec partial[STREAMS];
#pragma unroll
    for (int s = 0; s < STREAMS; s++)
        partial[s] = SPLAT(0);

    uint chunk = first;
    for (uint pass = 0; pass < passes; pass++) {
        GLOBAL const vec *start = data + (size_t)chunk * items * BLOCK_X + THREAD_X;
#pragma unroll 1
        for (uint i = 0; i < stream_length; i += UNROLL * BLOCK_X) {
#pragma unroll
            for (int s = 0; s < STREAMS; s++) {
                GLOBAL const vec *next = start + s * stream_length + i;
                vec sum = next[0];
#pragma unroll
                for (int u = 1; u < UNROLL; u++)
                    sum = sum + next[u * BLOCK_X];
                partial[s] = partial[s] + sum;
            }
        }
        chunk = chunk + stride < chunks ? chunk + stride : 0;
    }

    uint total = 0;
#pragma unroll
    for (int s = 1; s < STREAMS; s++)
        partial[0] = partial[0] + partial[s];
#pragma unroll
    for (int lane = 0; lane < WIDTH; lane++)
        total += LANE(partial[0], lane);
    sums[first * BLOCK_X + THREAD_X] = total;
    // Every lap of the grid writes the same sums, so each also leaves a sign that it ran.
    if (first == 0 && THREAD_X == 0)
        sums[chunks * BLOCK_X + BLOCK_INDEX_Y] = total;
}
