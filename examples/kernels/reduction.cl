__kernel void reduce(__global const uint *values, __global uint *sum, uint n) {
    __local uint parts[BLOCK];
    uint thread = get_local_id(0), part = 0;
    for (uint item = 0; item < ITEMS; item++) {
        size_t i = (get_group_id(0) * ITEMS + item) * BLOCK + thread;
        if (i < n) part += values[i];
    }
    parts[thread] = part;
    for (uint active = BLOCK / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread < active) parts[thread] += parts[thread + active];
    }
    if (thread == 0) atomic_add(sum, parts[0]);
}

__kernel void reduce_plainly(__global const uint *values, __global uint *sum, uint n) {
    size_t i = get_global_id(0);
    if (i < n) atomic_add(sum, values[i]);
}
