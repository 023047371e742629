__global__ void reduce(const unsigned *values, unsigned *sum, unsigned n) {
    __shared__ unsigned parts[BLOCK];
    unsigned thread = threadIdx.x, part = 0;
    for (unsigned item = 0; item < ITEMS; item++) {
        unsigned i = (blockIdx.x * ITEMS + item) * BLOCK + thread;
        if (i < n) part += values[i];
    }
    parts[thread] = part;
    for (unsigned active = BLOCK / 2; active > 0; active /= 2) {
        __syncthreads();
        if (thread < active) parts[thread] += parts[thread + active];
    }
    if (thread == 0) atomicAdd(sum, parts[0]);
}

__global__ void reduce_plainly(const unsigned *values, unsigned *sum, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(sum, values[i]);
}
