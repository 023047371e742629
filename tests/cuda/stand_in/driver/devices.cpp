// Start-up, devices, contexts and error texts.
#include <cstring>
#include <map>

#include "driver.hpp"

using namespace stand_in;

namespace {

bool initialized = false;
thread_local CUcontext current = nullptr;
CUctx_st primary_contexts[8];

const std::map<CUresult, std::pair<const char*, const char*>> ERRORS = {
#define ERROR(code, meaning)     \
    {                            \
        code, { #code, meaning } \
    }
    ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(CUDA_ERROR_INVALID_IMAGE, "the image is invalid"),
    ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU, "no image for this GPU"),
    ERROR(CUDA_ERROR_INVALID_PTX, "the PTX does not compile"),
    ERROR(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is too new"),
    ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access"),
    ERROR(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned address"),
    ERROR(CUDA_ERROR_LAUNCH_FAILED, "the launch failed"),
};

}  // namespace

namespace stand_in {

CUcontext current_context() { return current; }

bool is_idle(CUcontext context) {
    for (CUstream stream : context->streams)
        if (!stream->is_idle()) return false;
    return true;
}

uint64_t memory_bytes() { return std::stoull(setting("STAND_IN_MEMORY_MIB", "256")) << 20; }

// A multiprocessor is like the real one of its architecture; the chip around it is tiny.
int attribute(const Gpu& gpu, CUdevice_attribute which) {
    const bool turing = gpu.arch == 75, data_center = gpu.arch == 70 || gpu.arch == 80 || gpu.arch == 90;
    const int shared_kib = turing           ? 64
                           : gpu.arch == 70 ? 96
                           : gpu.arch == 80 ? 164
                           : gpu.arch == 90 ? 228
                                            : 100;
    const int reserved_kib = gpu.arch >= 80;
    switch (which) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
            return gpu.arch / 10;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
            return gpu.arch % 10;
        case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
            return 2;
        case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
            return 256 << 10;
        case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
            return 1'000'000;
        case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
            return gpu.memory_clock_mhz() * 1000;
        case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
            return 64;
        case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
            return 32;
        case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
            return 1024;
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
            return 64;
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
            return 0x7fffffff;
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
            return 65535;
        case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
            return turing ? 1024 : data_center ? 2048 : 1536;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
            return 48 << 10;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
            return shared_kib << 10;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
            return (shared_kib - reserved_kib) << 10;
        case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
            return reserved_kib << 10;
        case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
            return gpu.bus();
        case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
        case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
        case CU_DEVICE_ATTRIBUTE_INTEGRATED:
            return 0;
        default:
            return -1;
    }
}

}  // namespace stand_in

#define REQUIRE_DEVICE(device)                        \
    REQUIRE(initialized, CUDA_ERROR_NOT_INITIALIZED); \
    REQUIRE(size_t(device) < gpus().size(), CUDA_ERROR_INVALID_DEVICE)

CUresult cuInit(unsigned flags) {
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    initialized = !gpus().empty();
    return initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) { return *version = driver_version(), CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult code, const char** name) {
    *name = ERRORS.count(code) ? ERRORS.at(code).first : nullptr;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char** meaning) {
    *meaning = ERRORS.count(code) ? ERRORS.at(code).second : nullptr;
    return *meaning ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
    REQUIRE_DEVICE(0);
    return *count = gpus().size(), CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    REQUIRE_DEVICE(ordinal);
    return *device = ordinal, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
    REQUIRE_DEVICE(device);
    std::snprintf(name, length, "Stand-in for sm_%d", gpus()[device].arch);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
    REQUIRE_DEVICE(device);
    for (int index = 0; index < 16; index++) uuid->bytes[index] = gpus()[device].uuid_byte(index);
    if (plays("mig")) uuid->bytes[0] = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
    REQUIRE_DEVICE(device);
    return *bytes = memory_bytes(), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
    REQUIRE_DEVICE(device);
    *value = attribute(gpus()[device], which);
    REQUIRE(*value >= 0, CUDA_ERROR_INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    REQUIRE_DEVICE(device);
    *context = &primary_contexts[device];
    (*context)->gpu = gpus()[device];
    (*context)->retained++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    REQUIRE_DEVICE(device);
    CUctx_st& context = primary_contexts[device];
    REQUIRE(context.retained > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--context.retained > 0) return CUDA_SUCCESS;
    const bool was_lost = context.sticky_error.exchange(CUDA_SUCCESS) != CUDA_SUCCESS;
    const bool nothing_leaked = context.handles.empty() && context.allocated_bytes == 0;
    context.handles = {}, context.streams = {}, context.allocated_bytes = 0;
    REQUIRE(was_lost || nothing_leaked, CUDA_SUCCESS);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    REQUIRE(!context || context->retained, CUDA_ERROR_INVALID_CONTEXT);
    return current = context, CUDA_SUCCESS;
}
