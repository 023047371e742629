// Streams and events.
#include <chrono>

#include "driver.hpp"

using namespace stand_in;
using Clock = std::chrono::steady_clock;

// As on a GPU, the caller blocks while this much work is pending.
constexpr size_t QUEUE_DEPTH = 1024;

CUstream_st::CUstream_st(CUcontext context) : context(context), worker([this] { serve(); }) {}

CUstream_st::~CUstream_st() {
    push([this] { closing = true; });
    worker.join();
}

void CUstream_st::push(std::function<void()> work) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return queue.size() < QUEUE_DEPTH; });
    queue.push_back(std::move(work));
    changed.notify_all();
}

void CUstream_st::wait() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return queue.empty(); });
}

bool CUstream_st::is_idle() {
    std::unique_lock lock(mutex);
    return queue.empty();
}

void CUstream_st::serve() {
    std::unique_lock lock(mutex);
    while (!closing) {
        changed.wait(lock, [&] { return !queue.empty(); });
        const std::function<void()> work = std::move(queue.front());
        lock.unlock();
        try {
            if (context->sticky_error == CUDA_SUCCESS) work();
        } catch (const Fault& fault) {
            record("fault: " + fault.what);
            context->sticky_error = fault.code;
        }
        lock.lock();
        queue.pop_front();
        if (queue.empty() || queue.size() == QUEUE_DEPTH - 1) changed.notify_all();
    }
}

CUresult stand_in::launch(CUstream stream, const std::string& name, bool first, std::function<void()> work) {
    static const std::string failing = setting("STAND_IN_FAILING_KERNEL");
    static const bool traced = plays("tracing"), blocking = plays("blocking-launches");
    ENTER_CONTEXT();
    REQUIRE_HANDLE(stream);
    if (first) stream->wait();
    if (traced) record((stream->is_released() ? "launch " : "held launch ") + name);
    if (name == failing) work = [] { throw Fault{CUDA_ERROR_LAUNCH_FAILED, "the launch was set to fail"}; };
    stream->push(std::move(work));
    if (blocking) stream->wait();
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
    *stream = new CUstream_st(context);
    context->handles.insert(*stream), context->streams.insert(*stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE_HANDLE(stream);
    context->handles.erase(stream), context->streams.erase(stream);
    delete stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    const CUcontext context = current_context();
    REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE_HANDLE(stream);
    stream->wait();
    return context->sticky_error;
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE_HANDLE(stream);
    if (plays("no-stream-waits")) return CUDA_ERROR_NOT_SUPPORTED;
    const auto* word = reinterpret_cast<const uint32_t*>(resolve(context, address, 4));
    REQUIRE(word && address % 4 == 0 && flags == CU_STREAM_WAIT_VALUE_GEQ, CUDA_ERROR_INVALID_VALUE);
    const auto is_released = [=] { return int32_t(__atomic_load_n(word, __ATOMIC_ACQUIRE) - value) >= 0; };
    stream->is_released = is_released;
    stream->push([=] {
        while (!is_released()) std::this_thread::sleep_for(std::chrono::microseconds(20));
    });
    return CUDA_SUCCESS;
}

struct CUevent_st {
    unsigned flags;
    bool recorded = false;
    std::atomic<int> pending = 0;
    Clock::time_point time = {};
};

CUresult cuEventCreate(CUevent* event, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags < 8, CUDA_ERROR_INVALID_VALUE);
    context->handles.insert(*event = new CUevent_st{flags});
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    ENTER_CONTEXT();
    REQUIRE(context->handles.erase(event), CUDA_ERROR_INVALID_HANDLE);
    wait_for_all(context);
    delete event;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE_HANDLE(event);
    REQUIRE_HANDLE(stream);
    // The real driver allows this, and the time is then the profiler's.
    REQUIRE(!tally.profiler_enabled, CUDA_ERROR_NOT_PERMITTED);
    event->recorded = true, event->pending++;
    stream->push([=] { event->time = Clock::now(), event->pending--; });
    return CUDA_SUCCESS;
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
    ENTER_CONTEXT();
    for (CUevent event : {start, end}) {
        REQUIRE_HANDLE(event);
        REQUIRE(event->recorded && !(event->flags & CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_HANDLE);
        REQUIRE(event->pending == 0, CUDA_ERROR_NOT_READY);
    }
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
    REQUIRE(driver_version() >= 12080, CUDA_ERROR_NOT_SUPPORTED);
    return cuEventElapsedTime(milliseconds, start, end);
}
