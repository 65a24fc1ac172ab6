// trtmend in a C++ application: registers the plugins, and fixes a model in memory.
// Every function may be called from any thread, and none throws or ends the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

// As TensorRT declares them, so that the rewriter can be used without its headers.
extern "C" int32_t getInferLibVersion() noexcept;
namespace nvinfer1 {
class IPluginRegistry;
}

namespace trtmend {

// The command's exit status.
enum class Status : int32_t {
    kBuilds = 0,
    // The model is fixed as far as possible, and the report names what is left.
    kBlocked = 1,
    // There is no model and no JSON, and `text` gives the cause.
    kBadInput = 2,
};

// Owned by the library, which may add members at the end.
struct Fixed {
    Status status;
    void const* model;
    size_t modelSize;
    // The report, as `trtmend fix` prints it without and with --json.
    char const* text;
    char const* json;
};

extern "C" {
// What the functions below call.
bool trtmendRegister(nvinfer1::IPluginRegistry* registry, int32_t tensorrtVersion) noexcept;
Fixed const* trtmendFix(void const* model, size_t size, char const* const* options,
                        size_t optionCount) noexcept;
void trtmendFree(Fixed const* fixed) noexcept;
}

// Adds the plugins that `registry` lacks; it is usually `*getPluginRegistry()`. Fails, and logs
// why, in a TensorRT that the library was not built for.
//
// NVIDIA's own plugins are not among them. TensorRT runs RoiAlign, DeformConv and ScatterElements
// with a reduction as those, so call initLibNvInferPlugins too where the report asks for it.
[[nodiscard]] inline bool registerPlugins(nvinfer1::IPluginRegistry& registry) noexcept {
    return trtmendRegister(&registry, getInferLibVersion());
}

struct FixedDeleter {
    void operator()(Fixed const* fixed) const noexcept { trtmendFree(fixed); }
};

// Fixes an ONNX model that has no external weights. The options are the command's, such as
// "--target=trt10.7". The result is never null.
[[nodiscard]] inline std::unique_ptr<Fixed const, FixedDeleter>
fix(void const* model, size_t size, std::vector<char const*> const& options = {}) noexcept {
    return {trtmendFix(model, size, options.data(), options.size()), {}};
}

} // namespace trtmend
