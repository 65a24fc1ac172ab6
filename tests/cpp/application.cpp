// Takes its arguments as steps, and then lists the plugins that TensorRT's global registry finds.
#include <NvInferRuntime.h>
#include <trtmend.h>

#include <dlfcn.h>

#include <future>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>

namespace {

using namespace nvinfer1;

void require(bool succeeded, std::string const& step) {
    if (!succeeded) {
        throw std::runtime_error(step + " failed");
    }
}

// Writes the model to standard output and the report to standard error.
int fix(std::vector<char const*> const& options) {
    std::string const model(std::istreambuf_iterator<char>(std::cin), {});
    auto const fixed = trtmend::fix(model.data(), model.size(), options);
    std::cout.write(static_cast<char const*>(fixed->model), fixed->modelSize);
    std::cerr << fixed->text << '\0' << fixed->json;
    return static_cast<int>(fixed->status);
}

// A step is `register`, or else `loadLibrary`, `dlopen` or `race` with `=PATH`.
void take(std::string const& step, IPluginRegistry& registry) {
    auto const name = step.substr(0, step.find('='));
    auto const path = step.substr(step.find('=') + 1);
    if (name == "register") {
        require(trtmend::registerPlugins(registry), step);
    } else if (name == "loadLibrary") {
        require(registry.loadLibrary(path.c_str()), step);
    } else if (name == "dlopen") {
        require(dlopen(path.c_str(), RTLD_NOW), step);
    } else {
        require(name == "race", "reading a step");
        std::promise<void> start;
        auto const started = start.get_future().share();
        std::vector<std::future<void>> threads;
        for (int i = 0; i < 8; ++i) {
            threads.push_back(std::async(std::launch::async, [&, started, i] {
                started.wait();
                take(i == 4 ? "loadLibrary=" + path : "register", registry);
            }));
        }
        start.set_value();
        for (auto& thread : threads) {
            thread.get();
        }
    }
}

} // namespace

int main(int argc, char** argv) {
    if (argc > 1 && argv[1] == std::string("fix")) {
        return fix({argv + 2, argv + argc});
    }
    auto& registry = *getPluginRegistry();
    for (int i = 1; i < argc; ++i) {
        take(argv[i], registry);
    }
    for (std::string name; std::cin >> name;) {
        for (auto const* version : {"1", "2"}) {
            if (registry.getCreator(name.c_str(), version, "trtmend")) {
                std::cout << name << ' ' << version << '\n';
            }
        }
    }
}
