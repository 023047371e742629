// Streaming through LENGTH vectors. With no INPUTS a is filled, with one a = b,
// and with two a = b + s * c, the triad. Each block takes a contiguous run of ITEMS per thread.

#if INPUTS == 0
#define NAME fill
#define PARAMETERS
#elif INPUTS == 1
#define NAME copy
#define PARAMETERS , GLOBAL const vec *restrict b
#else
#define NAME triad
#define PARAMETERS , GLOBAL const vec *restrict b, GLOBAL const vec *restrict c, element s
#endif

// A processor's own prefetcher starts afresh at every small page.
#if STREAMING
#define FETCH_AHEAD(pointer) PREFETCH((GLOBAL const char *)(pointer) + 1024)
#else
#define FETCH_AHEAD(pointer) (void)0
#endif

KERNEL NAME(GLOBAL vec *restrict a PARAMETERS) {
    const uint start = FOLDED_BLOCK_INDEX * (ITEMS * BLOCK_X) + THREAD_X;
#if INPUTS == 0
    vec lanes;
#pragma unroll
    for (int lane = 0; lane < WIDTH; lane++)
        LANE(lanes, lane) = lane;
#endif

    // Each stream takes its own part of the run: a processor prefetches several at once.
    for (uint item = 0; item < ITEMS / STREAMS; item++) {
#pragma unroll
        for (uint stream = 0; stream < STREAMS; stream++) {
            const uint i = start + (stream * (ITEMS / STREAMS) + item) * BLOCK_X;
            if (GRID_OVERSHOOTS && i >= LENGTH)
                continue;
#if INPUTS == 0
            // Squares of scrambled indices: memory compression would flatter a regular pattern.
            const vec scrambled = (SPLAT(i * WIDTH) + lanes) * SPLAT(0x9e3779b1u);
            STORE_ONCE(a + i, MAD(scrambled, scrambled, scrambled));
#elif INPUTS == 1
            FETCH_AHEAD(b + i);
            STORE_ONCE(a + i, b[i]);
#else
            FETCH_AHEAD(b + i);
            FETCH_AHEAD(c + i);
            STORE_ONCE(a + i, MAD(SPLAT(s), c[i], b[i]));
#endif
        }
    }
}
