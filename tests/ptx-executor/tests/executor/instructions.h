// Turns each case into a kernel under nvcc's device pass, and into a reference on the host.
// Both map three 64-bit words to one.
#pragma once

#include <cuda_fp16.h>

#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>

using s8 = int8_t;
using u8 = uint8_t;
using s16 = int16_t;
using u16 = uint16_t;
using s32 = int32_t;
using u32 = uint32_t;
using s64 = long long;
using u64 = unsigned long long;
using f16 = __half;
using f16x2 = __half2;
using f32 = float;
using f64 = double;

template <class To, class From>
__host__ __device__ To bits(From from) {
    To to{};
    memcpy(static_cast<void*>(&to), &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

// Hosts and devices differ in which NaN they make.
__host__ __device__ inline u64 word(f16 x) {
    return (bits<u16>(x) & 0x7fff) > 0x7c00 ? 0x7fff : bits<u64>(x);
}
__host__ __device__ inline u64 word(f16x2 x) {
    return word(x.x) | word(x.y) << 16;
}
__host__ __device__ inline u64 word(f32 x) {
    return x != x ? ~0ull : bits<u64>(x);
}
__host__ __device__ inline u64 word(f64 x) {
    return x != x ? ~0ull : bits<u64>(x);
}
template <class Integer>
__host__ __device__ u64 word(Integer x) {
    return x;
}

#define OPERANDS(T) [[maybe_unused]] T a = bits<T>(in[0]), b = bits<T>(in[1]), c = bits<T>(in[2])

#ifdef __CUDACC__

#define CASE(name, T, on_device, on_host)                                                          \
    extern "C" __global__ void test_##name(u64 const* in, u64* out) {                              \
        u32 const i = blockIdx.x * blockDim.x + threadIdx.x;                                       \
        in += 3 * i;                                                                               \
        OPERANDS(T);                                                                               \
        out[i] = word(on_device);                                                                  \
    }

// An instruction that C++ cannot ask for. `in` and `out` are its registers' constraints.
#define PTX(Result, out, text, in)                                                                 \
    [=] {                                                                                          \
        Result result;                                                                             \
        asm("{" text ";}" : "=" out(result) : in(a), in(b), in(c));                                \
        return result;                                                                             \
    }()

#else

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <string>
#include <vector>

inline std::map<std::string, u64 (*)(u64 const*)> references;

#define CASE(name, T, on_device, on_host)                                                          \
    static auto const registered_##name = references["test_" #name] = [](u64 const* in) -> u64 {   \
        OPERANDS(T);                                                                               \
        return word(on_host);                                                                      \
    };

// Reads `inputs` in the current folder, and writes each case's results to a file of its name.
int main() {
    std::vector<u64> inputs(std::filesystem::file_size("inputs") / sizeof(u64));
    std::ifstream("inputs").read(reinterpret_cast<char*>(inputs.data()),
                                 inputs.size() * sizeof(u64));
    for (auto const& [name, reference] : references) {
        std::ofstream results(name);
        for (size_t i = 0; i < inputs.size(); i += 3) {
            u64 const result = reference(&inputs[i]);
            results.write(reinterpret_cast<char const*>(&result), sizeof result);
        }
    }
}

#endif

#define SAME(name, T, expression) CASE(name, T, expression, expression)
