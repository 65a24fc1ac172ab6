// IPluginV3, for every operator. Its virtual functions are the same in TensorRT 10 and 11.
#include "boundary.h"

#include <memory>

namespace trtmend {

#if NV_TENSORRT_MAJOR < 10

nvinfer1::IPluginCreatorInterface* newV3Creator(Creator const&) {
    return nullptr;
}

#else

namespace {

using namespace nvinfer1;

class V3Plugin final : public IPluginV3,
                       public IPluginV3OneCore,
                       public IPluginV3OneBuild,
                       public IPluginV3OneRuntime,
                       private Adapter {
public:
    V3Plugin(Creator const& creator, rust::Box<Plugin> plugin)
        : Adapter(creator, std::move(plugin)) {}

    IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
        switch (type) {
        case PluginCapabilityType::kCORE:
            return static_cast<IPluginV3OneCore*>(this);
        case PluginCapabilityType::kBUILD:
            return static_cast<IPluginV3OneBuild*>(this);
        case PluginCapabilityType::kRUNTIME:
            return static_cast<IPluginV3OneRuntime*>(this);
        }
        return nullptr;
    }

    V3Plugin* clone() noexcept override {
        return guarded<V3Plugin*>(nullptr, [&] { return new V3Plugin(*this); });
    }

    char const* getPluginName() const noexcept override { return mCreator.name(); }
    char const* getPluginVersion() const noexcept override { return mCreator.version(); }
    char const* getPluginNamespace() const noexcept override { return mCreator.pluginNamespace(); }

    int32_t getNbOutputs() const noexcept override { return mPlugin->outputCount(); }

    int32_t getOutputDataTypes(DataType* outputs, int32_t outputCount, DataType const* inputs,
                               int32_t inputCount) const noexcept override {
        return statusOf(
            [&] { mPlugin->outputTypes(slice(inputs, inputCount), slice(outputs, outputCount)); });
    }

    int32_t getOutputShapes(DimsExprs const* inputs, int32_t inputCount, DimsExprs const*, int32_t,
                            DimsExprs* outputs, int32_t outputCount,
                            IExprBuilder& builder) noexcept override {
        return statusOf([&] {
            mPlugin->outputShapes(slice(inputs, inputCount), slice(outputs, outputCount), builder);
        });
    }

    bool supportsFormatCombination(int32_t position, DynamicPluginTensorDesc const* tensors,
                                   int32_t inputCount, int32_t) noexcept override {
        return supports(position, tensors, inputCount);
    }

    int32_t configurePlugin(DynamicPluginTensorDesc const* inputs, int32_t inputCount,
                            DynamicPluginTensorDesc const* outputs,
                            int32_t outputCount) noexcept override {
        return configure(inputs, inputCount, outputs, outputCount);
    }

    size_t getWorkspaceSize(DynamicPluginTensorDesc const* inputs, int32_t inputCount,
                            DynamicPluginTensorDesc const*, int32_t) const noexcept override {
        return guarded<size_t>(0, [&] {
            std::vector<Descriptor> largest;
            for (auto const& input : slice(inputs, inputCount)) {
                auto const& [dims, type, format, scale] = input.desc;
                largest.push_back(describe(PluginTensorDesc{input.max, type, format, scale}));
            }
            return mPlugin->workspaceBytes(slice(largest));
        });
    }

    IPluginV3* attachToContext(IPluginResourceContext*) noexcept override {
        std::unique_ptr<V3Plugin> attached(clone());
        return attached && attached->prepare() == 0 ? attached.release() : nullptr;
    }

    // The builder times a plugin that it has not attached to a context, so this prepares too.
    int32_t onShapeChange(PluginTensorDesc const* inputs, int32_t inputCount,
                          PluginTensorDesc const* outputs, int32_t outputCount) noexcept override {
        auto const status = configure(inputs, inputCount, outputs, outputCount);
        return status == 0 ? prepare() : status;
    }

    int32_t enqueue(PluginTensorDesc const* inputs, PluginTensorDesc const* outputs,
                    void const* const* inputAddresses, void* const* outputAddresses,
                    void* workspace, cudaStream_t stream) noexcept override {
        return launch(inputs, outputs, inputAddresses, outputAddresses, workspace, stream);
    }

    PluginFieldCollection const* getFieldsToSerialize() noexcept override {
        mStateField = mPlugin->stateField();
        mSerialized = {1, &mStateField};
        return &mSerialized;
    }

private:
    PluginField mStateField;
    PluginFieldCollection mSerialized;
};

class V3Creator final : public IPluginCreatorV3One {
public:
    explicit V3Creator(Creator const& creator)
        : mCreator(creator), mFields(collection(creator.declaredFields())) {}

    char const* getPluginName() const noexcept override { return mCreator.name(); }
    char const* getPluginVersion() const noexcept override { return mCreator.version(); }
    char const* getPluginNamespace() const noexcept override { return mCreator.pluginNamespace(); }
    PluginFieldCollection const* getFieldNames() noexcept override { return &mFields; }

    IPluginV3* createPlugin(char const* layer, PluginFieldCollection const* fields,
                            TensorRTPhase phase) noexcept override {
        return guarded<V3Plugin*>(nullptr, [&] {
            auto const fromEngine = phase == TensorRTPhase::kRUNTIME;
            return new V3Plugin(mCreator, mCreator.create(layer, slice(fields), fromEngine));
        });
    }

private:
    Creator const& mCreator;
    PluginFieldCollection mFields;
};

} // namespace

IPluginCreatorInterface* newV3Creator(Creator const& creator) {
    return new V3Creator(creator);
}

#endif

} // namespace trtmend
