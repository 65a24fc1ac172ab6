// Work that is captured from a stream into a CUDA graph, as a user of TensorRT may do.
#pragma once

#include "device.h"

namespace host {

class Graph {
public:
    // Fails if `enqueue` does anything that a graph cannot hold.
    template <typename Enqueue>
    Graph(cudaStream_t stream, Enqueue enqueue) : mStream(stream) {
        constexpr int kStrictestMode = 0;
        void* captured = nullptr;
        callDriver("cuStreamBeginCapture_v2", stream, kStrictestMode);
        auto const enqueued = enqueue();
        callDriver("cuStreamEndCapture", stream, &captured);
        callDriver("cuGraphInstantiateWithFlags", &mHandle, captured, 0ULL);
        callDriver("cuGraphDestroy", captured);
        require(enqueued, "enqueue");
    }

    Graph(Graph const&) = delete;
    ~Graph() { symbol<int(void*)>(driver(), "cuGraphExecDestroy")(mHandle); }

    void launch() const { callDriver("cuGraphLaunch", mHandle, mStream); }

    // Launches between two events, which only a real driver has, and gives the nanoseconds.
    int64_t time() const {
        void *start = nullptr, *end = nullptr;
        float milliseconds = 0;
        callDriver("cuEventCreate", &start, 0U);
        callDriver("cuEventCreate", &end, 0U);
        callDriver("cuEventRecord", start, mStream);
        launch();
        callDriver("cuEventRecord", end, mStream);
        callDriver("cuEventSynchronize", end);
        callDriver("cuEventElapsedTime", &milliseconds, start, end);
        callDriver("cuEventDestroy_v2", start);
        callDriver("cuEventDestroy_v2", end);
        return milliseconds * 1e6;
    }

private:
    cudaStream_t mStream;
    void* mHandle = nullptr;
};

} // namespace host
