// One kernel for each thing that a compiled file can say about its kernels.

extern "C" __global__ void plain(float* out, const float* in, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = 2.0f * in[i];
}

extern "C" __global__ void empty() {}

template <int Tile>
__global__ void transpose(float* out, const float* in) {
    __shared__ float tile[Tile][Tile + 1];
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * Tile + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * Tile + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
template __global__ void transpose<32>(float*, const float*);

namespace filters {
template <int Radius>
__global__ void blur(double* out, const double* in) {
    extern __shared__ double halo[];
    halo[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = halo[threadIdx.x + Radius];
}
template __global__ void blur<4>(double*, const double*);
template __global__ void blur<24>(double*, const double*);
}  // namespace filters

// 48 values stay alive in 32 registers.
extern "C" __global__ void __maxnreg__(32) spilling(float* data, int rounds) {
    float live[48];
#pragma unroll
    for (int i = 0; i < 48; i++) live[i] = data[i * 1024 + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 48; i++) live[i] = live[i] * live[(i + 7) % 48] + 1.0f;
    }
#pragma unroll
    for (int i = 0; i < 48; i++) data[i * 1024 + threadIdx.x] = live[i];
}

extern "C" __global__ void __launch_bounds__(128) bounded(int* out) {
    out[threadIdx.x] = __shfl_xor_sync(~0u, out[0], 1) + __ballot_sync(~0u, out[1]);
}

extern "C" __global__ void four_barriers(int* out) {
    asm volatile("bar.sync 3, 32;");
    out[threadIdx.x] = 1;
}

__device__ __noinline__ int pick(const int* in, int position) {
    int copy[40];
    for (int i = 0; i < 40; i++) copy[i] = in[i] * position;
    return copy[position];
}

extern "C" __global__ void calling(int* data) { data[threadIdx.x] = pick(data, threadIdx.x); }

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

extern "C" __global__ void recursive(int* data) { data[0] = fibonacci(data[1]); }
