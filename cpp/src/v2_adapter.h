// IPluginV2DynamicExt, for every operator. Included only by release.cpp.
#pragma once

#include "boundary.h"

namespace trtmend {
// Internal linkage keeps apart the copies compiled for each major version.
namespace {

using namespace nvinfer1;

class V2Plugin final : public IPluginV2DynamicExt, private Adapter {
public:
    V2Plugin(Creator const& creator, rust::Box<Plugin> plugin, std::string pluginNamespace)
        : Adapter(creator, std::move(plugin)), mNamespace(std::move(pluginNamespace)) {}

    char const* getPluginType() const noexcept override { return mCreator.name(); }
    char const* getPluginVersion() const noexcept override { return mCreator.version(); }
    char const* getPluginNamespace() const noexcept override { return mNamespace.c_str(); }

    void setPluginNamespace(char const* name) noexcept override {
        statusOf([&] { mNamespace = name ? name : ""; });
    }

    IPluginV2DynamicExt* clone() const noexcept override {
        return guarded<V2Plugin*>(nullptr, [&] { return new V2Plugin(*this); });
    }

    void destroy() noexcept override { delete this; }

    int32_t getNbOutputs() const noexcept override { return mPlugin->outputCount(); }

    DataType getOutputDataType(int32_t index, DataType const* inputs,
                               int32_t inputCount) const noexcept override {
        return guarded(DataType::kFLOAT, [&] {
            std::vector<DataType> outputs(getNbOutputs());
            mPlugin->outputTypes(slice(inputs, inputCount), slice(outputs.data(), outputs.size()));
            return outputs.at(index);
        });
    }

    DimsExprs getOutputDimensions(int32_t index, DimsExprs const* inputs, int32_t inputCount,
                                  IExprBuilder& builder) noexcept override {
        return guarded(DimsExprs{-1, {}}, [&] {
            std::vector<DimsExprs> outputs(getNbOutputs());
            mPlugin->outputShapes(slice(inputs, inputCount), slice(outputs.data(), outputs.size()),
                                  builder);
            return outputs.at(index);
        });
    }

    bool supportsFormatCombination(int32_t position, PluginTensorDesc const* tensors,
                                   int32_t inputCount, int32_t) noexcept override {
        return supports(position, tensors, inputCount);
    }

    // V2 cannot fail here. The error is logged, and `enqueue` fails with it again.
    void configurePlugin(DynamicPluginTensorDesc const* inputs, int32_t inputCount,
                         DynamicPluginTensorDesc const* outputs,
                         int32_t outputCount) noexcept override {
        configure(inputs, inputCount, outputs, outputCount);
    }

    size_t getWorkspaceSize(PluginTensorDesc const* inputs, int32_t inputCount,
                            PluginTensorDesc const*, int32_t) const noexcept override {
        return guarded<size_t>(
            0, [&] { return mPlugin->workspaceBytes(slice(describe(inputs, inputCount))); });
    }

    int32_t initialize() noexcept override { return prepare(); }
    void terminate() noexcept override {}

    void attachToContext(cudnnContext*, cublasContext*, IGpuAllocator*) noexcept override {
        prepare();
    }

    int32_t enqueue(PluginTensorDesc const* inputs, PluginTensorDesc const* outputs,
                    void const* const* inputAddresses, void* const* outputAddresses,
                    void* workspace, cudaStream_t stream) noexcept override {
        return launch(inputs, outputs, inputAddresses, outputAddresses, workspace, stream);
    }

    size_t getSerializationSize() const noexcept override { return mPlugin->state().size(); }

    void serialize(void* buffer) const noexcept override {
        std::memcpy(buffer, mPlugin->state().data(), getSerializationSize());
    }

private:
    std::string mNamespace;
};

class V2Creator final : public IPluginCreator {
public:
    explicit V2Creator(Creator const& creator)
        : mCreator(creator), mFields(collection(creator.declaredFields())),
          mNamespace(creator.pluginNamespace()) {}

    char const* getPluginName() const noexcept override { return mCreator.name(); }
    char const* getPluginVersion() const noexcept override { return mCreator.version(); }
    char const* getPluginNamespace() const noexcept override { return mNamespace.c_str(); }
    PluginFieldCollection const* getFieldNames() noexcept override { return &mFields; }

    void setPluginNamespace(char const* name) noexcept override {
        statusOf([&] { mNamespace = name ? name : ""; });
    }

    IPluginV2* createPlugin(char const* layer,
                            PluginFieldCollection const* fields) noexcept override {
        return guarded<V2Plugin*>(nullptr, [&] {
            return new V2Plugin(mCreator, mCreator.create(layer, slice(fields), false), mNamespace);
        });
    }

    IPluginV2* deserializePlugin(char const* layer, void const* state,
                                 size_t size) noexcept override {
        return guarded<V2Plugin*>(nullptr, [&] {
            auto const bytes = slice(static_cast<uint8_t const*>(state), size);
            return new V2Plugin(mCreator, mCreator.deserialize(layer, bytes), mNamespace);
        });
    }

private:
    Creator const& mCreator;
    PluginFieldCollection mFields;
    std::string mNamespace;
};

} // namespace
} // namespace trtmend
