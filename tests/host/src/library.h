// Loads a plugin library, and makes layers with its creators.
#pragma once

#include "v2_layer.h"
#if NV_TENSORRT_MAJOR >= 10
#include "v3_layer.h"
#endif

#include <dlfcn.h>

namespace host {

inline void* openLibrary(std::string const& path, int flags = 0) {
    auto* const library = dlopen(path.c_str(), RTLD_NOW | flags);
    require(library, "dlopen of " + path);
    return library;
}

template <typename Function>
Function* symbol(void* library, char const* name) {
    auto* const address = dlsym(library, name);
    require(address, std::string("dlsym of ") + name);
    return reinterpret_cast<Function*>(address);
}

class Creators {
public:
    // Calls the library's two entry points, as IPluginRegistry::loadLibrary does.
    void loadDirectly(std::string const& path, void* finder) {
        auto* const library = openLibrary(path);
        symbol<void(void*)>(library, "setLoggerFinder")(finder);
        int32_t count = 0;
        auto const name = NV_TENSORRT_MAJOR < 10 ? "getPluginCreators" : "getCreators";
        auto const* const creators =
            symbol<IPluginCreatorInterface* const*(int32_t&)>(library, name)(count);
        mAll.assign(creators, creators + count);
    }

#if NV_TENSORRT_MAJOR >= 10
    // Takes the creators from the registry of a real TensorRT. Each step is a way to load `path`.
    void loadInto(std::string const& tensorrt, std::string const& path,
                  std::vector<std::string> const& steps) {
        // Deep binding keeps it from calling the host's stand-ins for its own functions.
        auto* const real = openLibrary(tensorrt, RTLD_DEEPBIND);
        auto& registry = *symbol<IPluginRegistry*()>(real, "getPluginRegistry")();
        IPluginRegistry::PluginLibraryHandle loaded = nullptr;
        for (auto const& step : steps) {
            if (step == "loadLibrary") {
                loaded = registry.loadLibrary(path.c_str());
                require(loaded, step);
            } else if (step == "deregisterLibrary") {
                registry.deregisterLibrary(loaded);
            } else {
                require(step == "dlopen", "reading a step");
                dlclose(openLibrary(path));
            }
        }
        int32_t count = 0;
        auto const* const creators = registry.getAllCreators(&count);
        mAll.assign(creators, creators + count);
    }
#endif

    // Each one's name, version and namespace.
    std::vector<std::vector<std::string>> identities() const {
        std::vector<std::vector<std::string>> result;
        for (auto* const creator : mAll) {
            result.push_back(identity(creator));
        }
        return result;
    }

    // From attributes in the build phase, and from what Layer::serialize gave in the other.
    std::unique_ptr<Layer> create(std::vector<std::string> const& wanted,
                                  std::vector<Field> const& fields, TensorRTPhase phase) const {
        for (auto* const creator : mAll) {
            if (identity(creator) == wanted) {
                auto layer = create(creator, fields, phase);
                require(layer->identity() == wanted, "the plugin's identity");
                return layer;
            }
        }
        throw std::runtime_error("getCreator");
    }

private:
#if NV_TENSORRT_MAJOR >= 10
    static bool isV3(IPluginCreatorInterface* creator) {
        return creator->getInterfaceInfo().kind == std::string("PLUGIN CREATOR_V3ONE");
    }
#endif

    static std::vector<std::string> identity(IPluginCreatorInterface* creator) {
        auto const of = [](auto* it) -> std::vector<std::string> {
            return {it->getPluginName(), it->getPluginVersion(), it->getPluginNamespace()};
        };
#if NV_TENSORRT_MAJOR >= 10
        if (isV3(creator)) {
            return of(static_cast<IPluginCreatorV3One*>(creator));
        }
#endif
        return of(static_cast<IPluginCreator*>(creator));
    }

    static std::unique_ptr<Layer> create(IPluginCreatorInterface* creator,
                                         std::vector<Field> const& fields, TensorRTPhase phase) {
        return withCollection(fields, [&](auto const* collection) -> std::unique_ptr<Layer> {
#if NV_TENSORRT_MAJOR >= 10
            if (isV3(creator)) {
                auto& v3 = static_cast<IPluginCreatorV3One&>(*creator);
                return std::make_unique<V3Layer>(v3.createPlugin("node", collection, phase),
                                                 "createPlugin");
            }
#endif
            auto& v2 = static_cast<IPluginCreator&>(*creator);
            if (phase == TensorRTPhase::kBUILD) {
                return std::make_unique<V2Layer>(v2.createPlugin("node", collection),
                                                 "createPlugin");
            }
            auto const& state = fields.at(0).data;
            return std::make_unique<V2Layer>(
                v2.deserializePlugin("node", state.data(), state.size()), "deserializePlugin");
        });
    }

    std::vector<IPluginCreatorInterface*> mAll;
};

} // namespace host
