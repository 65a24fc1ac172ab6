// The host's requests and answers. A request is one line of words; its answer is one line of JSON.
#pragma once

#include <NvInferRuntime.h>

#include <istream>
#include <stdexcept>
#include <string>
#include <vector>

namespace host {

using namespace nvinfer1;

using Bytes = std::vector<uint8_t>;

// Ends the request, and names the call that failed.
inline void require(bool succeeded, std::string const& call) {
    if (!succeeded) {
        throw std::runtime_error(call);
    }
}

// A PluginField that owns its data.
struct Field {
    std::string name;
    PluginFieldType type;
    int32_t length;
    Bytes data;
};

// An input of a network: its dimensions, with -1 for the dynamic ones, and their upper bounds.
struct Declaration {
    DataType type;
    Dims dims;
    Dims max;
};

struct Array {
    DataType type;
    Dims dims;
    Bytes data;
};

// Reads the words of a request. A list starts with its length, and bytes are `x` and hex digits.
class Request {
public:
    explicit Request(std::istream& words) : mWords(words) {}

    std::string word() {
        std::string result;
        require(static_cast<bool>(mWords >> result), "reading the request");
        return result;
    }

    int64_t number() { return std::stoll(word()); }

    template <typename T>
    std::vector<T> list(T (Request::*item)()) {
        std::vector<T> items(number());
        for (auto& slot : items) {
            slot = (this->*item)();
        }
        return items;
    }

    Bytes bytes() {
        auto const text = word();
        auto const digit = [&](size_t i) { return text[i] - (text[i] > '9' ? 'a' - 10 : '0'); };
        Bytes result(text.size() / 2);
        for (size_t i = 0; i < result.size(); ++i) {
            result[i] = digit(2 * i + 1) * 16 + digit(2 * i + 2);
        }
        return result;
    }

    Dims dims() {
        Dims result{};
        for (auto const length : list(&Request::number)) {
            require(result.nbDims < Dims::MAX_DIMS, "reading a shape");
            result.d[result.nbDims++] = length;
        }
        return result;
    }

    Field field() { return {word(), PluginFieldType(number()), int32_t(number()), bytes()}; }
    Declaration declaration() { return {DataType(number()), dims(), dims()}; }
    Array array() { return {DataType(number()), dims(), bytes()}; }

private:
    std::istream& mWords;
};

inline std::string json(std::string const& text) {
    std::string result = "\"";
    for (char const letter : text) {
        result += letter == '"' || letter == '\\' ? "\\" : "";
        result += letter == '\n' ? ' ' : letter;
    }
    return result + '"';
}

inline std::string json(Bytes const& bytes) {
    std::string result = "\"";
    for (auto const byte : bytes) {
        result += "0123456789abcdef"[byte / 16];
        result += "0123456789abcdef"[byte % 16];
    }
    return result + '"';
}

template <typename Number, typename = decltype(static_cast<int64_t>(Number{}))>
std::string json(Number number) {
    return std::to_string(static_cast<int64_t>(number));
}

template <typename T>
std::string json(std::vector<T> const& items);

// Structs are written as arrays of their members.
template <typename First, typename... Rest>
std::string jsonTuple(First const& first, Rest const&... rest);

inline std::string json(Dims const& dims) {
    return json(std::vector<int64_t>(dims.d, dims.d + dims.nbDims));
}

inline std::string json(PluginTensorDesc const& it) {
    return jsonTuple(it.type, it.format, it.dims);
}

inline std::string json(Field const& it) {
    return jsonTuple(it.name, it.type, it.length, it.data);
}

inline std::string json(Array const& it) {
    return jsonTuple(it.type, it.dims, it.data);
}

template <typename T>
std::string json(std::vector<T> const& items) {
    std::string result;
    for (auto const& item : items) {
        result += (result.empty() ? "" : ",") + json(item);
    }
    return "[" + result + "]";
}

template <typename First, typename... Rest>
std::string jsonTuple(First const& first, Rest const&... rest) {
    return (("[" + json(first)) + ... + ("," + json(rest))) + "]";
}

} // namespace host
