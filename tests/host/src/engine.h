// A network of one plugin layer, taken through TensorRT's build, deserialization and execution.
#pragma once

#include "expressions.h"
#include "graph.h"

#include <algorithm>
#include <future>
#include <map>
#include <numeric>

namespace host {

// How a test wants an execution to depart from the ordinary.
struct RunOptions {
    // Call from a new thread, on which no CUDA context is current.
    bool onBareThread;
    // Give every tensor one byte, for sizes that the plugin must refuse without touching memory.
    bool unbacked;
    // Unless 0, capture this many calls in a CUDA graph, and launch that.
    int64_t capturedCalls;
    // How often to launch the graph again, and time it.
    int64_t timedLaunches;
};

class Engine {
public:
    // Everything a builder does that needs no GPU.
    Engine(Creators const& creators, std::vector<std::string> identity,
           std::vector<Field> const& attributes, std::vector<Declaration> const& inputs)
        : mCreators(creators), mIdentity(std::move(identity)) {
        // The network keeps a clone, and the parser destroys the original.
        auto layer = creators.create(mIdentity, attributes, TensorRTPhase::kBUILD)->clone();
        auto const tensors = connect(*layer, inputs);
        auto trial = tensors;
        negotiate(*layer, trial, 0);
        for (size_t i = 0; i < tensors.all.size(); ++i) {
            require(layer->supports(i, tensors), "supportsFormatCombination");
        }
        mLayer = layer->clone();
        mLayer->configure(tensors);
        mWorkspaceSize = mLayer->workspaceSize(tensors);
        auto const plain = tensors.plain();
        mOutputs.assign(plain.begin() + tensors.inputCount, plain.end());
    }

    // The outputs, the supported formats, the workspace's size and the serialized state.
    std::string describe() const {
        return jsonTuple(mOutputs, mFormats, mWorkspaceSize, mLayer->serialize());
    }

    // Readies the builder's own plugin, as for timing it.
    void initialize() { mLayer->initialize(); }

    // Replaces the builder's plugin with that of an execution context of a deserialized engine.
    void deserialize(std::vector<Field> const& state) {
        auto deserialized = mCreators.create(mIdentity, state, TensorRTPhase::kRUNTIME);
        deserialized->initialize();
        mLayer = deserialized->attach();
        mDeserialized = std::move(deserialized);
    }

    // The outputs, the executor's counters just before and after `enqueue`, and any times.
    std::string run(std::vector<Array> const& inputs, RunOptions options, cudaStream_t stream) {
        return run(*mLayer, inputs, options, stream);
    }

    // The same for each of `count` execution contexts, which threads make and use at once.
    std::string runClones(std::vector<Array> const& inputs, int64_t count, Context const& context) {
        std::vector<std::future<std::string>> runs;
        while (count-- > 0) {
            runs.push_back(std::async(std::launch::async, [&] {
                context.makeCurrent();
                return run(*mDeserialized->attach(), inputs, {}, context.stream());
            }));
        }
        std::string results;
        for (auto& result : runs) {
            results += (results.empty() ? "" : ",") + result.get();
        }
        return "[" + results + "]";
    }

private:
    std::string run(Layer& layer, std::vector<Array> arrays, RunOptions options,
                    cudaStream_t stream) const {
        Connections tensors{{}, static_cast<int32_t>(arrays.size())};
        Shapes shapes;
        for (auto const& input : arrays) {
            shapes.push_back(input.dims);
        }
        for (size_t i = 0; i < mOutputs.size(); ++i) {
            arrays.push_back({mOutputs[i].type, evaluate(mOutputShapes[i], &shapes), {}});
            // An element that the kernel forgets must not look like an answer.
            arrays.back().data.assign(options.unbacked ? 0 : sizeOf(arrays.back()), 0x7B);
        }

        std::deque<Buffer> buffers;
        std::vector<void*> addresses;
        for (auto& [type, dims, data] : arrays) {
            data.resize(options.unbacked ? 1 : data.size());
            tensors.all.push_back(linear(type, dims, dims));
            buffers.emplace_back(data.size()).write(data, stream);
            addresses.push_back(buffers.back().address());
        }
        Buffer const workspace(mWorkspaceSize);

        auto const enqueue = [&] {
            auto succeeded = true;
            for (int64_t i = 0; i < std::max<int64_t>(options.capturedCalls, 1); ++i) {
                succeeded &= layer.enqueue(tensors, addresses, workspace.address(), stream) == 0;
            }
            return succeeded;
        };
        auto const execute = [&] {
            auto* const context = Context::current();
            layer.setShapes(tensors);
            auto const before = counters();
            std::vector<int64_t> times(options.timedLaunches);
            if (options.capturedCalls > 0) {
                Graph const graph(stream, enqueue);
                graph.launch();
                std::generate(times.begin(), times.end(), [&] { return graph.time(); });
            } else {
                require(enqueue(), "enqueue");
            }
            require(Context::current() == context, "leaving the thread's context as it was");
            return before + "," + counters() + "," + json(times);
        };
        auto const policy = options.onBareThread ? std::launch::async : std::launch::deferred;
        auto const counted = std::async(policy, execute).get();

        for (size_t i = tensors.inputCount; i < arrays.size(); ++i) {
            arrays[i].data = buffers[i].read(stream);
        }
        arrays.erase(arrays.begin(), arrays.begin() + tensors.inputCount);
        return "[" + json(arrays) + "," + counted + "]";
    }

    static DynamicPluginTensorDesc linear(DataType type, Dims const& dims, Dims const& max) {
        DynamicPluginTensorDesc tensor{};
        tensor.desc = {dims, type, TensorFormat::kLINEAR, 1.0F};
        tensor.min = tensor.max = max;
#if NV_TENSORRT_MAJOR >= 10
        tensor.opt = max;
#endif
        return tensor;
    }

    static size_t sizeOf(Array const& array) {
        static std::map<DataType, size_t> const kSizes{
            {DataType::kBOOL, 1}, {DataType::kUINT8, 1}, {DataType::kINT8, 1},
            {DataType::kHALF, 2}, {DataType::kFLOAT, 4}, {DataType::kINT32, 4},
#if NV_TENSORRT_MAJOR >= 10
            {DataType::kBF16, 2}, {DataType::kINT64, 8},
#endif
        };
        return std::accumulate(array.dims.d, array.dims.d + array.dims.nbDims,
                               kSizes.at(array.type), std::multiplies<size_t>());
    }

    // Infers the outputs' types and shapes.
    Connections connect(Layer& layer, std::vector<Declaration> const& inputs) {
        Connections tensors{{}, static_cast<int32_t>(inputs.size())};
        std::vector<DataType> types;
        std::vector<DimsExprs> shapes;
        Shapes largest;
        for (auto const& [type, dims, max] : inputs) {
            types.push_back(type);
            shapes.push_back(mExpressions.input(shapes.size(), dims));
            largest.push_back(max);
            tensors.all.push_back(linear(type, dims, max));
        }
        auto const outputTypes = layer.outputTypes(types);
        mOutputShapes = layer.outputShapes(shapes, mExpressions);
        for (size_t i = 0; i < outputTypes.size(); ++i) {
            tensors.all.push_back(linear(outputTypes[i], evaluate(mOutputShapes[i], nullptr),
                                         evaluate(mOutputShapes[i], &largest)));
        }
        return tensors;
    }

    // Collects every supported combination that begins with the first `position` tensors.
    void negotiate(Layer& layer, Connections& tensors, size_t position) {
        if (position == tensors.all.size()) {
            mFormats.push_back(tensors.plain());
            return;
        }
        for (int32_t type = 0; type < EnumMax<DataType>(); ++type) {
            for (int32_t format = 0; format < EnumMax<TensorFormat>(); ++format) {
                // TensorRT documents the later entries as invalid.
                for (size_t later = position + 1; later < tensors.all.size(); ++later) {
                    tensors.all[later].desc.type = DataType(-1);
                }
                tensors.all[position].desc.type = DataType(type);
                tensors.all[position].desc.format = TensorFormat(format);
                if (layer.supports(position, tensors)) {
                    negotiate(layer, tensors, position + 1);
                }
            }
        }
    }

    Creators const& mCreators;
    std::vector<std::string> mIdentity;
    ExpressionBuilder mExpressions;
    std::vector<DimsExprs> mOutputShapes;
    std::vector<PluginTensorDesc> mOutputs;
    std::vector<std::vector<PluginTensorDesc>> mFormats;
    size_t mWorkspaceSize = 0;
    std::unique_ptr<Layer> mDeserialized;
    std::unique_ptr<Layer> mLayer;
};

} // namespace host
