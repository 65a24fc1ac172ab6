// One plugin object, behind the steps that a builder and a runtime take with either interface.
#pragma once

#include "protocol.h"

#include <memory>

namespace host {

#if NV_TENSORRT_MAJOR < 10
using IPluginCreatorInterface = IPluginCreator;
enum class TensorRTPhase { kBUILD, kRUNTIME };
#endif

// The inputs of a layer and then its outputs, as format negotiation numbers them.
struct Connections {
    std::vector<DynamicPluginTensorDesc> all;
    int32_t inputCount;

    int32_t outputCount() const { return all.size() - inputCount; }

    std::vector<PluginTensorDesc> plain() const {
        std::vector<PluginTensorDesc> result;
        for (auto const& tensor : all) {
            result.push_back(tensor.desc);
        }
        return result;
    }
};

class Layer {
public:
    virtual ~Layer() = default;

    virtual std::unique_ptr<Layer> clone() = 0;
    // The plugin's name, version and namespace.
    virtual std::vector<std::string> identity() = 0;

    virtual std::vector<DataType> outputTypes(std::vector<DataType> const& inputs) = 0;
    virtual std::vector<DimsExprs> outputShapes(std::vector<DimsExprs> const& inputs,
                                                IExprBuilder& builder) = 0;
    virtual bool supports(int32_t position, Connections const& tensors) = 0;
    virtual void configure(Connections const& tensors) = 0;
    virtual size_t workspaceSize(Connections const& tensors) = 0;
    virtual std::vector<Field> serialize() = 0;

    // What an engine does with its plugin, and then an execution context to get its own.
    virtual void initialize() = 0;
    virtual std::unique_ptr<Layer> attach() = 0;

    virtual void setShapes(Connections const& tensors) = 0;
    virtual int32_t enqueue(Connections const& tensors, std::vector<void*> const& addresses,
                            void* workspace, cudaStream_t stream) = 0;
};

// Lends `fields` as TensorRT's collection.
template <typename Use>
auto withCollection(std::vector<Field> const& fields, Use use) {
    std::vector<PluginField> views;
    for (auto const& [name, type, length, data] : fields) {
        views.emplace_back(name.c_str(), data.empty() ? nullptr : data.data(), type, length);
    }
    PluginFieldCollection const collection{static_cast<int32_t>(views.size()), views.data()};
    return use(&collection);
}

} // namespace host
