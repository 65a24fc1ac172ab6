// What both adapters need to pass TensorRT's arguments to Rust, and Rust's errors back.
#pragma once

#include "trtmend-tensorrt/src/callbacks.rs.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <vector>

namespace trtmend {

// Gives the result of `body`, or logs its exception and gives `failure`.
template <typename Result, typename Body>
Result guarded(Result failure, Body&& body) noexcept {
    try {
        return body();
    } catch (std::exception const& error) {
        logError({reinterpret_cast<uint8_t const*>(error.what()), std::strlen(error.what())});
        return failure;
    }
}

// Runs `body` and gives TensorRT's status: 0 for success.
template <typename Body>
int32_t statusOf(Body&& body) noexcept {
    return guarded(-1, [&] {
        body();
        return 0;
    });
}

template <typename T>
rust::Slice<T> slice(T* items, int64_t count) {
    return items && count > 0 ? rust::Slice<T>(items, count) : rust::Slice<T>();
}

template <typename T>
rust::Slice<T const> slice(std::vector<T> const& items) {
    return slice(items.data(), items.size());
}

inline rust::Slice<nvinfer1::PluginField const> slice(nvinfer1::PluginFieldCollection const* all) {
    return all ? slice(all->fields, all->nbFields) : rust::Slice<nvinfer1::PluginField const>();
}

inline nvinfer1::PluginFieldCollection collection(rust::Slice<nvinfer1::PluginField const> fields) {
    return {static_cast<int32_t>(fields.size()), fields.empty() ? nullptr : fields.data()};
}

inline Descriptor describe(nvinfer1::PluginTensorDesc const& tensor) {
    Descriptor result{tensor.type, tensor.format, {}, 0};
    auto const rank = std::clamp(tensor.dims.nbDims, 0, nvinfer1::Dims::MAX_DIMS);
    std::copy_n(tensor.dims.d, rank, std::back_inserter(result.shape));
    return result;
}

inline Descriptor describe(nvinfer1::DynamicPluginTensorDesc const& tensor) {
    return describe(tensor.desc);
}

template <typename Tensor>
std::vector<Descriptor> describe(Tensor const* tensors, int32_t count,
                                 void const* const* addresses = nullptr) {
    std::vector<Descriptor> result;
    for (int32_t i = 0; i < count; ++i) {
        result.push_back(describe(tensors[i]));
        result.back().address = addresses ? reinterpret_cast<uintptr_t>(addresses[i]) : 0;
    }
    return result;
}

// A Rust plugin behind the calls that V2 and V3 spell alike.
class Adapter {
protected:
    Adapter(Creator const& creator, rust::Box<Plugin> plugin)
        : mCreator(creator), mPlugin(std::move(plugin)) {}

    Adapter(Adapter const& other) : mCreator(other.mCreator), mPlugin(other.mPlugin->duplicate()) {}

    template <typename Tensor>
    bool supports(int32_t position, Tensor const* tensors, int32_t inputCount) const noexcept {
        // Past `position`, TensorRT's array is not filled in yet.
        return guarded(false, [&] {
            return mPlugin->supports(slice(describe(tensors, position + 1)), inputCount);
        });
    }

    template <typename Tensor>
    int32_t configure(Tensor const* inputs, int32_t inputCount, Tensor const* outputs,
                      int32_t outputCount) noexcept {
        return statusOf([&] {
            mPlugin->configure(slice(describe(inputs, inputCount)),
                               slice(describe(outputs, outputCount)));
        });
    }

    int32_t prepare() noexcept {
        return statusOf([&] { mPlugin->prepare(); });
    }

    int32_t launch(nvinfer1::PluginTensorDesc const* inputs,
                   nvinfer1::PluginTensorDesc const* outputs, void const* const* inputAddresses,
                   void* const* outputAddresses, void* workspace, cudaStream_t stream) noexcept {
        return statusOf([&] {
            mPlugin->enqueue(slice(describe(inputs, mPlugin->inputCount(), inputAddresses)),
                             slice(describe(outputs, mPlugin->outputCount(), outputAddresses)),
                             reinterpret_cast<uintptr_t>(workspace),
                             reinterpret_cast<uintptr_t>(stream));
        });
    }

    Creator const& mCreator;
    rust::Box<Plugin> mPlugin;
};

} // namespace trtmend
