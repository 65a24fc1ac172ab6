// What Rust calls. The adapters hold no decisions and know no operator: they only give
// TensorRT's virtual functions to the Creator and Plugin of plugins/runtime.
#pragma once

#include <NvInferRuntime.h>

#include <cstdint>
#include <string>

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

// The result is never deleted, and `creator` must last as long.
nvinfer1::IPluginCreatorInterface* newV3Creator(Creator const& creator);

} // namespace trtmend
