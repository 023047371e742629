// Lets one source compile as both OpenCL C and CUDA C++. It is put in front of every kernel.
//
// Given: ELEMENT (half, float, double or uint), WIDTH (lanes of a vector), BLOCK_X, BLOCK_Y.

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define LANE(v, i) (((element *)&(v))[i])

#ifdef __OPENCL_VERSION__

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define KERNEL __kernel __attribute__((reqd_work_group_size(BLOCK_X, BLOCK_Y, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD_X ((uint)get_local_id(0))
#define THREAD_Y ((uint)get_local_id(1))
#define BLOCK_INDEX_X ((uint)get_group_id(0))
#define BLOCK_INDEX_Y ((uint)get_group_id(1))
#define BLOCK_INDEX_Z ((uint)get_group_id(2))
#define GRID_X ((uint)get_num_groups(0))
#define SHARED_POINTER __local

typedef ELEMENT element;
#if WIDTH == 1
typedef element vec;
#define LOAD_UNALIGNED(pointer) (*(pointer))
#define STORE_UNALIGNED(pointer, value) (*(pointer) = (value))
#else
typedef JOIN(ELEMENT, WIDTH) vec;
#define LOAD_UNALIGNED(pointer) JOIN(vload, WIDTH)(0, pointer)
#define STORE_UNALIGNED(pointer, value) JOIN(vstore, WIDTH)(value, 0, pointer)
#endif
#define SPLAT(value) ((vec)((element)(value)))
#define MAD(a, b, c) ((a) * (b) + (c))

// A processor reads a cache line before it overwrites it, unless the store bypasses the cache.
#if STREAMING && defined(__has_builtin)
#if __has_builtin(__builtin_nontemporal_store)
#define STORE_ONCE(pointer, value) __builtin_nontemporal_store(value, pointer)
#endif
#endif

#else // CUDA

#ifndef RESIDENT_BLOCKS
#define RESIDENT_BLOCKS 1
#endif
#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK_X * BLOCK_Y, RESIDENT_BLOCKS)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define THREAD_X threadIdx.x
#define THREAD_Y threadIdx.y
#define BLOCK_INDEX_X blockIdx.x
#define BLOCK_INDEX_Y blockIdx.y
#define BLOCK_INDEX_Z blockIdx.z
#define GRID_X gridDim.x
#define SHARED_POINTER
#define restrict __restrict__

typedef unsigned int uint;

#if HALF_PRECISION
// Pairs of halves through PTX, since cuda_fp16.h is not part of NVRTC.
struct __align__(2 * WIDTH) vec {
    uint pairs[WIDTH / 2];
};
#define EACH_PAIR _Pragma("unroll") for (int i = 0; i < WIDTH / 2; i++)

FUNCTION vec SPLAT(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    vec result;
    EACH_PAIR result.pairs[i] = bits * 0x10001u;
    return result;
}
FUNCTION vec operator+(vec a, vec b) {
    EACH_PAIR asm("add.f16x2 %0, %0, %1;" : "+r"(a.pairs[i]) : "r"(b.pairs[i]));
    return a;
}
FUNCTION vec MAD(vec a, vec b, vec c) {
    EACH_PAIR asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c.pairs[i]) : "r"(a.pairs[i]), "r"(b.pairs[i]));
    return c;
}
#else
typedef ELEMENT element;
struct __align__(MIN(16, sizeof(element) * WIDTH)) vec {
    element lanes[WIDTH];
};
#undef LANE
#define LANE(v, i) ((v).lanes[i])
#define EACH_LANE _Pragma("unroll") for (int i = 0; i < WIDTH; i++)

FUNCTION vec SPLAT(element value) {
    vec result;
    EACH_LANE result.lanes[i] = value;
    return result;
}
FUNCTION vec operator+(vec a, vec b) {
    EACH_LANE a.lanes[i] += b.lanes[i];
    return a;
}
FUNCTION vec operator*(vec a, vec b) {
    EACH_LANE a.lanes[i] *= b.lanes[i];
    return a;
}
FUNCTION vec MAD(vec a, vec b, vec c) {
    EACH_LANE c.lanes[i] += a.lanes[i] * b.lanes[i];
    return c;
}
FUNCTION vec LOAD_UNALIGNED(const element *pointer) {
    vec result;
    EACH_LANE result.lanes[i] = pointer[i];
    return result;
}
FUNCTION void STORE_UNALIGNED(element *pointer, vec value) {
    EACH_LANE pointer[i] = value.lanes[i];
}
#endif

#endif

#ifndef STORE_ONCE
#define STORE_ONCE(pointer, value) (*(pointer) = (value))
#endif

#if defined(__OPENCL_VERSION__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(pointer) __builtin_prefetch(pointer)
#else
#define PREFETCH(pointer) (void)0
#endif

// A long row of blocks is folded into two axes to stay within the device's limits.
#define FOLDED_BLOCK_INDEX (BLOCK_INDEX_Y * GRID_X + BLOCK_INDEX_X)
