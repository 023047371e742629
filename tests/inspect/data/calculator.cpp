// Reads "arch registers threads shared barriers" lines and answers each with NVIDIA's calculator,
// on devices as NVIDIA's own table describes them.
#include <cuda_occupancy.h>

#include <cstdio>
#include <cuda/devices>

// The table's error path wants this of the CUDA runtime, which is not linked.
extern "C" const char* cudaGetErrorString(cudaError_t) { return "unknown architecture"; }

int main() {
    int arch, registers, threads, barriers;
    size_t shared;
    while (std::scanf("%d %d %d %zu %d", &arch, &registers, &threads, &shared, &barriers) == 5) {
        // The table has dropped Xavier, which is a Volta, and the earlier number of Thor.
        const int listed = arch == 72 ? 70 : arch == 101 ? 110 : arch;
        const auto traits = cuda::arch_traits_for(cuda::compute_capability{listed});
        cudaOccDeviceProp device;
        device.computeMajor = arch / 10;
        device.computeMinor = arch % 10;
        device.maxThreadsPerBlock = traits.max_threads_per_block;
        device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
        device.regsPerBlock = traits.max_registers_per_block;
        device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
        device.warpSize = traits.warp_size;
        device.sharedMemPerBlock = traits.max_shared_memory_per_block;
        device.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
        device.sharedMemPerBlockOptin = traits.max_shared_memory_per_block_optin;
        device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
        device.numSms = 1;

        cudaOccFuncAttributes kernel;
        kernel.maxThreadsPerBlock = traits.max_threads_per_block;
        kernel.numRegs = registers;
        kernel.numBlockBarriers = barriers;
        kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
        kernel.maxDynamicSharedSizeBytes = traits.max_shared_memory_per_block_optin;

        const cudaOccDeviceState state;
        cudaOccResult r;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&r, &device, &kernel, &state, threads, shared)) {
            return 1;
        }
        std::printf("%d %d %d %d %d %d\n", r.activeBlocksPerMultiprocessor, r.blockLimitRegs,
                    r.blockLimitSharedMem, r.blockLimitWarps, r.blockLimitBlocks, r.blockLimitBarriers);
    }
}
