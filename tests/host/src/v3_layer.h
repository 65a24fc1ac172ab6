#pragma once

#include "layer.h"

namespace host {

class V3Layer final : public Layer {
public:
    V3Layer(IPluginV3* plugin, std::string const& call) : mPlugin(plugin) { require(plugin, call); }

    std::unique_ptr<Layer> clone() override {
        return std::make_unique<V3Layer>(mPlugin->clone(), "clone");
    }

    std::vector<std::string> identity() override {
        auto& core = capability<IPluginV3OneCore>(PluginCapabilityType::kCORE);
        return {core.getPluginName(), core.getPluginVersion(), core.getPluginNamespace()};
    }

    std::vector<DataType> outputTypes(std::vector<DataType> const& inputs) override {
        std::vector<DataType> outputs(build().getNbOutputs());
        auto const status = build().getOutputDataTypes(outputs.data(), outputs.size(),
                                                       inputs.data(), inputs.size());
        require(status == 0, "getOutputDataTypes");
        return outputs;
    }

    std::vector<DimsExprs> outputShapes(std::vector<DimsExprs> const& inputs,
                                        IExprBuilder& builder) override {
        std::vector<DimsExprs> outputs(build().getNbOutputs());
        auto const status = build().getOutputShapes(inputs.data(), inputs.size(), nullptr, 0,
                                                    outputs.data(), outputs.size(), builder);
        require(status == 0, "getOutputShapes");
        return outputs;
    }

    bool supports(int32_t position, Connections const& tensors) override {
        return build().supportsFormatCombination(position, tensors.all.data(), tensors.inputCount,
                                                 tensors.outputCount());
    }

    void configure(Connections const& tensors) override {
        auto const status =
            build().configurePlugin(tensors.all.data(), tensors.inputCount,
                                    tensors.all.data() + tensors.inputCount, tensors.outputCount());
        require(status == 0, "configurePlugin");
    }

    size_t workspaceSize(Connections const& tensors) override {
        return build().getWorkspaceSize(tensors.all.data(), tensors.inputCount,
                                        tensors.all.data() + tensors.inputCount,
                                        tensors.outputCount());
    }

    std::vector<Field> serialize() override {
        auto const* const collection = runtime().getFieldsToSerialize();
        require(collection, "getFieldsToSerialize");
        std::vector<Field> fields;
        for (int32_t i = 0; i < collection->nbFields; ++i) {
            auto const& [name, data, type, length] = collection->fields[i];
            require(type == PluginFieldType::kUNKNOWN, "serializing a typed field");
            auto const* const bytes = static_cast<uint8_t const*>(data);
            fields.push_back({name, type, length, Bytes(bytes, bytes + length)});
        }
        return fields;
    }

    void initialize() override { require(runtime().setTactic(0) == 0, "setTactic"); }

    std::unique_ptr<Layer> attach() override {
        struct Resources final : IPluginResourceContext {
            IGpuAllocator* getGpuAllocator() const noexcept override { return nullptr; }
            IErrorRecorder* getErrorRecorder() const noexcept override { return nullptr; }
        };
        static Resources resources;
        return std::make_unique<V3Layer>(runtime().attachToContext(&resources), "attachToContext");
    }

    void setShapes(Connections const& tensors) override {
        auto const plain = tensors.plain();
        auto const status =
            runtime().onShapeChange(plain.data(), tensors.inputCount,
                                    plain.data() + tensors.inputCount, tensors.outputCount());
        require(status == 0, "onShapeChange");
    }

    int32_t enqueue(Connections const& tensors, std::vector<void*> const& addresses,
                    void* workspace, cudaStream_t stream) override {
        auto const plain = tensors.plain();
        return runtime().enqueue(plain.data(), plain.data() + tensors.inputCount, addresses.data(),
                                 addresses.data() + tensors.inputCount, workspace, stream);
    }

private:
    template <typename Capability>
    Capability& capability(PluginCapabilityType type) {
        auto* const found = dynamic_cast<Capability*>(mPlugin->getCapabilityInterface(type));
        require(found, "getCapabilityInterface");
        return *found;
    }

    IPluginV3OneBuild& build() {
        return capability<IPluginV3OneBuild>(PluginCapabilityType::kBUILD);
    }

    IPluginV3OneRuntime& runtime() {
        return capability<IPluginV3OneRuntime>(PluginCapabilityType::kRUNTIME);
    }

    std::unique_ptr<IPluginV3> mPlugin;
};

} // namespace host
