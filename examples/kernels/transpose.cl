__kernel void transpose_plainly(__global const float *input, __global float *output, uint width, uint height) {
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) output[x * height + y] = input[y * width + x];
}

__kernel void transpose_tiled(__global const float *input, __global float *output, uint width, uint height) {
    // The extra column puts the elements of a column in different banks.
    __local float tile[TILE][TILE + 1];
    size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE, lane = get_local_id(0);
    for (size_t row = get_local_id(1); row < TILE; row += ROWS)
        if (left + lane < width && top + row < height)
            tile[row][lane] = input[(top + row) * width + left + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t row = get_local_id(1); row < TILE; row += ROWS)
        if (left + row < width && top + lane < height)
            output[(left + row) * height + top + lane] = tile[lane][row];
}
