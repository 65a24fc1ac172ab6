// Stands in for TensorRT: makes its documented calls on any plugin, through its real headers.
// It serves requests from standard input; tests/plugin_host.py is the client.
#include "engine.h"

#include <iostream>
#include <mutex>
#include <sstream>
#include <utility>

namespace host {
namespace {

class Log final : public ILogger {
public:
    void log(Severity severity, char const* message) noexcept override {
        std::lock_guard const lock(mMutex);
        if (severity == Severity::kERROR) {
            mErrors.emplace_back(message);
        }
    }

    std::vector<std::string> takeErrors() { return std::exchange(mErrors, {}); }

private:
    std::mutex mMutex;
    std::vector<std::string> mErrors;
} gLog;

#if NV_TENSORRT_MAJOR * 100 + NV_TENSORRT_MINOR < 806
// That release has only a registry, which the host lacks. This tells the library who is calling.
struct ILoggerFinder {
    virtual ILogger* findLogger() = 0;
};
#endif

struct Finder final : ILoggerFinder {
    ILogger* findLogger() override { return &gLog; }
} gFinder;

ILogger* gGlobalLogger = nullptr;

class Server {
public:
    // Gives the result as JSON.
    std::string serve(Request request) {
        auto const command = request.word();
        if (command == "load") {
            auto const withFinder = request.number() != 0;
            gGlobalLogger = withFinder ? nullptr : &gLog;
            mCreators.loadDirectly(path(request), withFinder ? &gFinder : nullptr);
            return json(mCreators.identities());
        }
#if NV_TENSORRT_MAJOR >= 10
        if (command == "load-into") {
            auto const tensorrt = path(request);
            auto const library = path(request);
            mCreators.loadInto(tensorrt, library, request.list(&Request::word));
            return json(mCreators.identities());
        }
#endif
        if (command == "build") {
            auto const identity = request.list(&Request::word);
            auto const attributes = request.list(&Request::field);
            auto const inputs = request.list(&Request::declaration);
            mEngine = std::make_unique<Engine>(mCreators, identity, attributes, inputs);
            return mEngine->describe();
        }
        if (command == "run") {
            RunOptions const options{request.number() != 0, request.number() != 0, request.number(),
                                     request.number()};
            require(mContext, "finding a context");
            return engine().run(request.list(&Request::array), options, mContext->stream());
        }
        if (command == "run-clones") {
            auto const count = request.number();
            require(mContext, "finding a context");
            return engine().runClones(request.list(&Request::array), count, *mContext);
        }
        if (command == "counters") {
            return counters();
        }
        act(command, request);
        return "null";
    }

private:
    void act(std::string const& command, Request& request) {
        if (command == "initialize") {
            engine().initialize();
        } else if (command == "deserialize") {
            engine().deserialize(request.list(&Request::field));
        } else if (command == "use-context") {
            auto const name = request.word();
            auto const device = request.number();
            mContext = &mContexts.try_emplace(name, device).first->second;
            mContext->makeCurrent();
        } else if (command == "destroy-contexts") {
            mEngine.reset();
            mContext = nullptr;
            mContexts.clear();
        } else {
            require(false, "reading the command");
        }
    }

    static std::string path(Request& request) {
        auto const bytes = request.bytes();
        return {bytes.begin(), bytes.end()};
    }

    Engine& engine() {
        require(mEngine != nullptr, "finding an engine");
        return *mEngine;
    }

    Creators mCreators;
    std::map<std::string, Context> mContexts;
    Context* mContext = nullptr;
    std::unique_ptr<Engine> mEngine;
};

} // namespace
} // namespace host

// What makes this process look like TensorRT to the library. It has no registry.
extern "C" int32_t getInferLibVersion() noexcept {
    return NV_TENSORRT_VERSION;
}

extern "C" nvinfer1::IPluginRegistry* getPluginRegistry() noexcept {
    return nullptr;
}

extern "C" nvinfer1::ILogger* getLogger() noexcept {
    return host::gGlobalLogger;
}

// Each answer is the call that failed or null, the result, and the errors that were logged.
int main() {
    std::ios::sync_with_stdio(false);
    host::Server server;
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        std::string outcome;
        try {
            outcome = "null," + server.serve(host::Request(words));
        } catch (std::exception const& failure) {
            outcome = host::json(std::string(failure.what())) + ",null";
        }
        std::cout << "[" << outcome << "," << host::json(host::gLog.takeErrors()) << "]"
                  << std::endl;
    }
}
