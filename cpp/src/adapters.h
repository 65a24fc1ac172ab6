// What Rust calls. The adapters hold no decisions and know no operator: they only give
// TensorRT's virtual functions to the Creator and Plugin of plugins/tensorrt.
#pragma once

#include <NvInferRuntime.h>

#include <cstdint>
#include <string>

#if NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR < 805
#error "The plugin library needs TensorRT 8.5 or later. Fix the model with --plugins never."
#elif NV_TENSORRT_MAJOR < 10
namespace nvinfer1 {
using IPluginCreatorInterface = IPluginCreator;
}
#endif

namespace trtmend {

struct Creator;

// TensorRT's IPluginRegistry, ILoggerFinder and ILogger. Their virtual functions moved between 10
// and 11, so they stay incomplete everywhere but inside a Release.
struct Registry;
struct LoggerFinder;
struct Logger;

// Everything whose binary interface depends on TensorRT's major version.
class Release {
public:
    // The result is never deleted, and `creator` must last as long.
    virtual nvinfer1::IPluginCreatorInterface* newV2Creator(Creator const& creator) const = 0;

    // Fails if a creator of the same identity is registered already.
    virtual bool add(Registry* registry, Creator const& creator,
                     nvinfer1::IPluginCreatorInterface* adapter) const = 0;
    virtual void remove(Registry* registry, nvinfer1::IPluginCreatorInterface* adapter) const = 0;

    virtual Logger* findLogger(LoggerFinder* finder) const = 0;
    virtual void logError(Logger* logger, std::string const& message) const = 0;

protected:
    ~Release() = default;
};

// Specialized by release.cpp, which is compiled once for each major version.
template <int32_t Major>
Release const& release();

// Null if the library was not compiled for that version.
Release const* findRelease(int32_t major);

// The result is never deleted, and `creator` must last as long. Null before TensorRT 10.
nvinfer1::IPluginCreatorInterface* newV3Creator(Creator const& creator);

// Lengths have 32 bits before TensorRT 10. Null for one that does not fit.
inline nvinfer1::IDimensionExpr const* constant(nvinfer1::IExprBuilder& builder, int64_t value) {
    auto const length = static_cast<decltype(+nvinfer1::Dims{}.d[0])>(value);
    return length == value ? builder.constant(length) : nullptr;
}

inline int64_t constantValue(nvinfer1::IDimensionExpr const& expression) {
    return expression.getConstantValue();
}

} // namespace trtmend
