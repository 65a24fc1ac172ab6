// The CUDA driver, real or the executor, for the contexts, streams and memory that TensorRT owns.
#pragma once

#include "library.h"

namespace host {

inline void* driver() {
    static auto* const library = openLibrary("libcuda.so.1");
    return library;
}

// Each argument must have exactly the type that the driver declares.
template <typename... Arguments>
void callDriver(char const* name, Arguments... arguments) {
    auto const status = symbol<int(Arguments...)>(driver(), name)(arguments...);
    require(status == 0, name + (" with status " + std::to_string(status)));
}

// The executor's counters as a JSON object, which is empty on a real driver.
inline std::string counters() {
    using Counters = size_t(char*, size_t);
    auto* const write = reinterpret_cast<Counters*>(dlsym(driver(), "ptxExecutorCounters"));
    if (!write) {
        return "{}";
    }
    // Other threads may lengthen it between two calls.
    std::vector<char> text;
    for (size_t length = 0; text.size() <= length; length = write(text.data(), text.size())) {
        text.resize(length + 1);
    }
    return text.data();
}

// A CUDA context with one stream. It starts out current.
class Context {
public:
    explicit Context(int ordinal) {
        constexpr unsigned kNonBlocking = 1;
        int device = 0;
        callDriver("cuInit", 0U);
        callDriver("cuDeviceGet", &device, ordinal);
        callDriver("cuCtxSetCurrent", static_cast<void*>(nullptr));
        callDriver("cuCtxCreate_v2", &mHandle, 0U, device);
        callDriver("cuStreamCreate", &mStream, kNonBlocking);
    }

    Context(Context const&) = delete;
    ~Context() { symbol<int(void*)>(driver(), "cuCtxDestroy_v2")(mHandle); }

    static void* current() {
        void* handle = nullptr;
        callDriver("cuCtxGetCurrent", &handle);
        return handle;
    }

    void makeCurrent() const { callDriver("cuCtxSetCurrent", mHandle); }
    cudaStream_t stream() const { return mStream; }

private:
    void* mHandle = nullptr;
    cudaStream_t mStream = nullptr;
};

// Device memory of exactly the size asked for, so that any overrun is out of bounds.
// As in TensorRT, an empty buffer may be null.
class Buffer {
public:
    explicit Buffer(size_t size) : mSize(size) {
        if (size > 0) {
            callDriver("cuMemAlloc_v2", &mAddress, size);
        }
    }

    Buffer(Buffer const&) = delete;

    ~Buffer() {
        if (mAddress) {
            symbol<int(void*)>(driver(), "cuMemFree_v2")(mAddress);
        }
    }

    void* address() const { return mAddress; }

    void write(Bytes const& bytes, cudaStream_t stream) {
        if (mAddress) {
            callDriver("cuMemcpyHtoDAsync_v2", mAddress, bytes.data(), mSize, stream);
            callDriver("cuStreamSynchronize", stream);
        }
    }

    Bytes read(cudaStream_t stream) const {
        Bytes bytes(mSize);
        if (mAddress) {
            callDriver("cuMemcpyDtoHAsync_v2", bytes.data(), mAddress, mSize, stream);
        }
        callDriver("cuStreamSynchronize", stream);
        return bytes;
    }

private:
    size_t mSize;
    void* mAddress = nullptr;
};

} // namespace host
