// Fixes a model, parses and builds it, saves and reloads the engine, runs it, and compares.
//
// The model's inputs have static shapes. TENSORS is a folder that has NAME.bin, with the raw
// elements, for each input and for each expected output.
#include <NvInfer.h>
#include <NvOnnxParser.h>
#include <cuda_runtime_api.h>
#include <trtmend.h>

#ifndef TRT_MAJOR_RTX
#include <NvInferPlugin.h>
#endif

#include <cmath>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>

namespace {

using namespace nvinfer1;

#ifdef TRT_MAJOR_RTX
constexpr bool kTakesPlugins = false;
#else
constexpr bool kTakesPlugins = true;
#endif

// The status by which test runners know a test that could not run.
constexpr int kNoGpu = 77;
// Relative and absolute, for float32 outputs. Others must be equal.
constexpr float kTolerance = 1e-4F;

struct Logger final : ILogger {
    void log(Severity severity, char const* message) noexcept override {
        if (severity <= Severity::kWARNING) {
            std::cerr << message << '\n';
        }
    }
} gLogger;

void require(bool succeeded, std::string const& step) {
    if (!succeeded) {
        throw std::runtime_error(step + " failed");
    }
}

void check(cudaError_t status) {
    require(status == cudaSuccess, std::string("CUDA (") + cudaGetErrorString(status) + ")");
}

template <typename T>
std::unique_ptr<T> own(T* object, std::string const& step) {
    require(object, step);
    return std::unique_ptr<T>(object);
}

std::string readFile(std::string const& path) {
    std::ifstream file(path, std::ios::binary);
    require(file.is_open(), "opening " + path);
    return {std::istreambuf_iterator<char>(file), {}};
}

auto fixModel(std::string const& model, std::vector<char const*> options) {
    auto const target = std::string(kTakesPlugins ? "--target=trt" : "--target=rtx") +
                        std::to_string(NV_TENSORRT_MAJOR) + "." + std::to_string(NV_TENSORRT_MINOR);
    options.push_back(target.c_str());
    auto fixed = trtmend::fix(model.data(), model.size(), options);
    std::cout << fixed->text << '\n';
    require(fixed->status == trtmend::Status::kBuilds, "fixing");
    return fixed;
}

void buildEngine(trtmend::Fixed const& fixed, std::string const& path) {
    auto const builder = own(createInferBuilder(gLogger), "creating a builder");
    // Explicit batch, which later releases take for granted.
    auto const flags = kTakesPlugins && NV_TENSORRT_MAJOR < 10 ? 1U : 0U;
    auto const network = own(builder->createNetworkV2(flags), "creating a network");
    auto const parser = own(nvonnxparser::createParser(*network, gLogger), "creating a parser");
    require(parser->parse(fixed.model, fixed.modelSize), "parsing");

    int plugins = 0;
    for (int32_t i = 0; i < network->getNbLayers(); ++i) {
        auto const type = network->getLayer(i)->getType();
#if NV_TENSORRT_MAJOR >= 10
        plugins += type == LayerType::kPLUGIN_V3;
#else
        plugins += type == LayerType::kPLUGIN_V2;
#endif
    }
    std::cout << "Parsed, with " << plugins << " plugin layers\n";

    auto const config = own(builder->createBuilderConfig(), "creating a configuration");
    config->clearFlag(BuilderFlag::kTF32);
    auto const engine = own(builder->buildSerializedNetwork(*network, *config), "building");
    std::ofstream file(path, std::ios::binary);
    file.write(static_cast<char const*>(engine->data()), engine->size()).flush();
    require(file.good(), "writing " + path);
    std::cout << "Built " << path << '\n';
}

size_t bytesOf(DataType type, Dims const& shape) {
    size_t bytes = 1;
    if (type == DataType::kFLOAT || type == DataType::kINT32) {
        bytes = 4;
    } else if (type == DataType::kHALF) {
        bytes = 2;
#if NV_TENSORRT_MAJOR != 8
    } else if (type == DataType::kINT64) {
        bytes = 8;
#endif
    } else {
        require(type == DataType::kBOOL || type == DataType::kUINT8, "sizing a tensor's type");
    }
    require(shape.nbDims >= 0, "finding a tensor's shape");
    for (int32_t axis = 0; axis < shape.nbDims; ++axis) {
        require(shape.d[axis] >= 0, "finding a tensor's static shape");
        bytes *= shape.d[axis];
    }
    return bytes;
}

bool agrees(DataType type, std::string const& got, std::string const& expected) {
    if (type != DataType::kFLOAT) {
        return got == expected;
    }
    for (size_t offset = 0; offset < got.size(); offset += sizeof(float)) {
        float value = 0, right = 0;
        std::memcpy(&value, &got[offset], sizeof value);
        std::memcpy(&right, &expected[offset], sizeof right);
        if (!(value == right || std::abs(value - right) <= kTolerance * (1 + std::abs(right)))) {
            return false;
        }
    }
    return true;
}

void runEngine(std::string const& path, std::string const& tensors) {
    auto const bytes = readFile(path);
    auto const runtime = own(createInferRuntime(gLogger), "creating a runtime");
    auto const engine =
        own(runtime->deserializeCudaEngine(bytes.data(), bytes.size()), "reloading");
    auto const context = own(engine->createExecutionContext(), "creating a context");

    std::vector<std::shared_ptr<void>> buffers;
    std::map<std::string, std::pair<void*, std::string>> outputs;
    for (int32_t i = 0; i < engine->getNbIOTensors(); ++i) {
        auto const* const name = engine->getIOTensorName(i);
        auto const data = readFile(tensors + "/" + name + ".bin");
        auto const size = bytesOf(engine->getTensorDataType(name), context->getTensorShape(name));
        require(data.size() == size, std::string("matching the size of ") + name);
        void* address = nullptr;
        check(cudaMalloc(&address, size));
        buffers.emplace_back(address, cudaFree);
        require(context->setTensorAddress(name, address), std::string("binding ") + name);
        if (engine->getTensorIOMode(name) == TensorIOMode::kINPUT) {
            check(cudaMemcpy(address, data.data(), size, cudaMemcpyHostToDevice));
        } else {
            outputs[name] = {address, data};
        }
    }

    require(context->enqueueV3(cudaStreamPerThread), "running");
    check(cudaStreamSynchronize(cudaStreamPerThread));
    for (auto const& [name, output] : outputs) {
        auto const& [address, expected] = output;
        std::string got(expected.size(), 0);
        check(cudaMemcpy(got.data(), address, got.size(), cudaMemcpyDeviceToHost));
        require(agrees(engine->getTensorDataType(name.c_str()), got, expected),
                "comparing " + name);
        std::cout << name << " is right\n";
    }
}

} // namespace

int main(int argc, char** argv) try {
    if (argc < 4) {
        std::cerr << "usage: example MODEL.onnx TENSORS OUT.engine [OPTION OF trtmend fix]...\n";
        return 2;
    }
#ifndef TRT_MAJOR_RTX
    require(initLibNvInferPlugins(&gLogger, ""), "registering NVIDIA's plugins");
    require(trtmend::registerPlugins(*getPluginRegistry()), "registering the plugins");
#endif
    buildEngine(*fixModel(readFile(argv[1]), {argv + 4, argv + argc}), argv[3]);
    if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
        std::cout << "Not run: there is no GPU\n";
        return kNoGpu;
    }
    runEngine(argv[3], argv[2]);
} catch (std::exception const& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
