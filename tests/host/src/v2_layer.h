#pragma once

#include "layer.h"

namespace host {

class V2Layer final : public Layer {
public:
    V2Layer(IPluginV2* plugin, std::string const& call) {
        require(plugin, call);
        // The top byte names the interface, and the rest the headers that it was compiled with.
        auto const version = plugin->getTensorRTVersion();
        require(PluginVersion(version >> 24) == PluginVersion::kV2_DYNAMICEXT &&
                    (version & 0xFFFFFF) == NV_TENSORRT_VERSION,
                "getTensorRTVersion");
        mPlugin = static_cast<IPluginV2DynamicExt*>(plugin);
    }

    V2Layer(V2Layer const&) = delete;

    ~V2Layer() override {
        if (mIsAttached) {
            mPlugin->detachFromContext();
        }
        if (mIsInitialized) {
            mPlugin->terminate();
        }
        mPlugin->destroy();
    }

    std::unique_ptr<Layer> clone() override {
        return std::make_unique<V2Layer>(mPlugin->clone(), "clone");
    }

    std::vector<std::string> identity() override {
        return {mPlugin->getPluginType(), mPlugin->getPluginVersion(),
                mPlugin->getPluginNamespace()};
    }

    std::vector<DataType> outputTypes(std::vector<DataType> const& inputs) override {
        std::vector<DataType> outputs;
        for (int32_t i = 0; i < mPlugin->getNbOutputs(); ++i) {
            outputs.push_back(mPlugin->getOutputDataType(i, inputs.data(), inputs.size()));
        }
        return outputs;
    }

    std::vector<DimsExprs> outputShapes(std::vector<DimsExprs> const& inputs,
                                        IExprBuilder& builder) override {
        std::vector<DimsExprs> outputs;
        for (int32_t i = 0; i < mPlugin->getNbOutputs(); ++i) {
            outputs.push_back(
                mPlugin->getOutputDimensions(i, inputs.data(), inputs.size(), builder));
            require(outputs.back().nbDims >= 0, "getOutputDimensions");
        }
        return outputs;
    }

    bool supports(int32_t position, Connections const& tensors) override {
        return mPlugin->supportsFormatCombination(position, tensors.plain().data(),
                                                  tensors.inputCount, tensors.outputCount());
    }

    void configure(Connections const& tensors) override {
        mPlugin->configurePlugin(tensors.all.data(), tensors.inputCount,
                                 tensors.all.data() + tensors.inputCount, tensors.outputCount());
    }

    size_t workspaceSize(Connections const& tensors) override {
        auto largest = tensors.plain();
        for (size_t i = 0; i < largest.size(); ++i) {
            largest[i].dims = tensors.all[i].max;
        }
        return mPlugin->getWorkspaceSize(largest.data(), tensors.inputCount,
                                         largest.data() + tensors.inputCount,
                                         tensors.outputCount());
    }

    // V2's state is plain bytes. As one field, it has the form of V3's.
    std::vector<Field> serialize() override {
        Bytes state(mPlugin->getSerializationSize());
        mPlugin->serialize(state.data());
        return {{"-", PluginFieldType::kUNKNOWN, static_cast<int32_t>(state.size()), state}};
    }

    void initialize() override {
        require(mPlugin->initialize() == 0, "initialize");
        mIsInitialized = true;
    }

    std::unique_ptr<Layer> attach() override {
        auto attached = std::make_unique<V2Layer>(mPlugin->clone(), "clone");
        attached->mPlugin->attachToContext(nullptr, nullptr, nullptr);
        attached->mIsAttached = true;
        return attached;
    }

    void setShapes(Connections const& tensors) override { configure(tensors); }

    int32_t enqueue(Connections const& tensors, std::vector<void*> const& addresses,
                    void* workspace, cudaStream_t stream) override {
        auto const plain = tensors.plain();
        return mPlugin->enqueue(plain.data(), plain.data() + tensors.inputCount, addresses.data(),
                                addresses.data() + tensors.inputCount, workspace, stream);
    }

private:
    IPluginV2DynamicExt* mPlugin;
    bool mIsInitialized = false;
    bool mIsAttached = false;
};

} // namespace host
