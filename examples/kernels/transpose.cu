__global__ void transpose_plainly(const float *input, float *output, unsigned width, unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) output[x * height + y] = input[y * width + x];
}

__global__ void transpose_tiled(const float *input, float *output, unsigned width, unsigned height) {
    // The extra column puts the elements of a column in different banks.
    __shared__ float tile[TILE][TILE + 1];
    unsigned left = blockIdx.x * TILE, top = blockIdx.y * TILE, lane = threadIdx.x;
    for (unsigned row = threadIdx.y; row < TILE; row += ROWS)
        if (left + lane < width && top + row < height)
            tile[row][lane] = input[(top + row) * width + left + lane];
    __syncthreads();
    for (unsigned row = threadIdx.y; row < TILE; row += ROWS)
        if (left + row < width && top + lane < height)
            output[(left + row) * height + top + lane] = tile[lane][row];
}
