// The driver's objects. Every entry point is declared by NVIDIA's cuda.h, so the compiler holds
// each definition to the real signature.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "../device.hpp"
#include "../scenario.hpp"

struct CUctx_st {
    stand_in::Gpu gpu;
    int retained = 0;
    uint64_t allocated_bytes = 0;
    std::atomic<CUresult> sticky_error = CUDA_SUCCESS;
    // Every handle that is alive in it.
    std::set<const void*> handles;
    std::set<CUstream> streams;
};

// A queue of work with a thread of its own, so nothing has happened when a call returns.
struct CUstream_st {
    explicit CUstream_st(CUcontext context);
    ~CUstream_st();
    void push(std::function<void()> work);
    void wait();
    bool is_idle();

    // What the latest cuStreamWaitValue32 waits for.
    std::function<bool()> is_released = [] { return true; };

private:
    void serve();

    CUcontext context;
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> queue;
    bool closing = false;
    std::thread worker;
};

namespace stand_in {

int attribute(const Gpu& gpu, CUdevice_attribute which);
uint64_t memory_bytes();

inline void wait_for_all(CUcontext context) {
    for (CUstream stream : context->streams) stream->wait();
}

}  // namespace stand_in

// Declares `context`, and leaves unless there is one and it is sound.
#define ENTER_CONTEXT()                                                \
    const CUcontext context = stand_in::current_context();             \
    REQUIRE(context && context->retained, CUDA_ERROR_INVALID_CONTEXT); \
    if (context->sticky_error != CUDA_SUCCESS) return context->sticky_error

#define REQUIRE_HANDLE(handle) REQUIRE(context->handles.count(handle), CUDA_ERROR_INVALID_HANDLE)
