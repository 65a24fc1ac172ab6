// Compiled once against the headers of each major version of TensorRT.

// Of TensorRT's inline functions that this file emits, only this one differs between versions,
// and the linker would keep a single copy. Renaming it leaves its slot alone. Renaming the
// classes instead would change their RTTI, which TensorRT shares.
#define TRTMEND_PASTE_EXPANDED(left, right) left##right
#define TRTMEND_PASTE(left, right) TRTMEND_PASTE_EXPANDED(left, right)
#define getTensorRTVersion TRTMEND_PASTE(getTensorRTVersion, NV_TENSORRT_MAJOR)

#include "v2_adapter.h"

namespace trtmend {
namespace {

class ThisRelease final : public Release {
public:
    IPluginCreatorInterface* newV2Creator(Creator const& creator) const override {
        return new V2Creator(creator);
    }

    bool add(Registry* registry, Creator const& creator,
             IPluginCreatorInterface* adapter) const override {
        return reinterpret_cast<IPluginRegistry*>(registry)->registerCreator(
            *adapter, creator.pluginNamespace());
    }

    void remove(Registry* registry, IPluginCreatorInterface* adapter) const override {
        reinterpret_cast<IPluginRegistry*>(registry)->deregisterCreator(*adapter);
    }

    Logger* findLogger([[maybe_unused]] LoggerFinder* finder) const override {
#if NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR < 806
        return nullptr; // Only loadLibrary passes a finder, and that came with 8.6.
#else
        return reinterpret_cast<Logger*>(reinterpret_cast<ILoggerFinder*>(finder)->findLogger());
#endif
    }

    void logError(Logger* logger, std::string const& message) const override {
        reinterpret_cast<ILogger*>(logger)->log(ILogger::Severity::kERROR, message.c_str());
    }
};

} // namespace

template <>
Release const& release<NV_TENSORRT_MAJOR>() {
    static ThisRelease const instance;
    return instance;
}

} // namespace trtmend
