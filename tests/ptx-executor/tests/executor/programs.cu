// Whole kernels, in the styles that real ones use.
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void
constexpr unsigned ALL = ~0u;

KERNEL block_scan(int const* in, int* out) {
    __shared__ int totals[32];
    int const i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32,
              warp = threadIdx.x / 32;
    int sum = in[i];
    for (int distance = 1; distance < 32; distance *= 2) {
        int const lower = __shfl_up_sync(ALL, sum, distance);
        sum += lane >= distance ? lower : 0;
    }
    if (lane == 31) {
        totals[warp] = sum;
    }
    __syncthreads();
    for (int earlier = 0; earlier < warp; ++earlier) {
        sum += totals[earlier];
    }
    out[i] = sum;
}

KERNEL bitonic_sort(long long const* in, long long* out) {
    extern __shared__ long long keys[];
    unsigned const i = threadIdx.x;
    keys[i] = in[i];
    for (unsigned run = 2; run <= blockDim.x; run *= 2) {
        for (unsigned distance = run / 2; distance > 0; distance /= 2) {
            __syncthreads();
            unsigned const j = i ^ distance;
            if (j > i && (keys[i] > keys[j]) == ((i & run) == 0)) {
                long long const key = keys[i];
                keys[i] = keys[j];
                keys[j] = key;
            }
        }
    }
    __syncthreads();
    out[i] = keys[i];
}

KERNEL histogram(uchar4 const* __restrict__ in, unsigned* bins) {
    __shared__ unsigned partial[256];
    partial[threadIdx.x] = 0;
    __syncthreads();
    uchar4 const bytes = in[blockIdx.x * 256 + threadIdx.x];
    for (unsigned char byte : {bytes.x, bytes.y, bytes.z, bytes.w}) {
        atomicAdd(&partial[byte], 1);
    }
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], partial[threadIdx.x]);
}

struct Totals {
    int least, greatest;
    unsigned all, any, parity, up, down, product;
    float single;
    __half2 pair;
    double wide;
};

KERNEL atomics(int const* in, Totals* totals) {
    int const value = in[blockIdx.x * blockDim.x + threadIdx.x];
    atomicMin(&totals->least, value);
    atomicMax(&totals->greatest, value);
    atomicAnd(&totals->all, value | 0x50);
    atomicOr(&totals->any, value & 0x7e0);
    atomicXor(&totals->parity, value);
    atomicInc(&totals->up, 6);
    atomicDec(&totals->down, 6);
    for (unsigned seen = 0, expected = 1; seen != expected;) {
        expected = seen;
        seen = atomicCAS(&totals->product, expected, expected * (value | 1));
    }
    atomicAdd(&totals->single, value % 100);
    atomicAdd(&totals->pair, __floats2half2_rn(1, value & 1));
    atomicAdd(&totals->wide, value);
}

KERNEL warp_exchanges(unsigned const* in, unsigned (*out)[12]) {
    unsigned const value = in[threadIdx.x], half = threadIdx.x < 16 ? 0xffff : 0xffff0000;
    unsigned* results = out[threadIdx.x];
    int agree;
    results[0] = __shfl_sync(ALL, value, value, 8);
    results[1] = __shfl_up_sync(ALL, value, 3, 16);
    results[2] = __shfl_down_sync(ALL, value, 3, 8);
    results[3] = __shfl_xor_sync(half, value, 5);
    results[4] = __ballot_sync(half, value & 1);
    results[5] = __all_sync(half, threadIdx.x < 20) + 2 * __any_sync(half, threadIdx.x == 20);
    results[6] = __uni_sync(half, threadIdx.x > 3);
    results[7] = __match_any_sync(ALL, value % 5);
    results[8] = __match_all_sync(half, threadIdx.x / 20, &agree);
    results[9] = agree;
    results[10] = 0;
    if (value % 3 == 0) {
        results[10] = __activemask();
    }
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(results[11]));
}

KERNEL block_votes(int const* in, int4* out) {
    int const value = in[threadIdx.x];
    out[threadIdx.x] = {__syncthreads_count(value & 1),
                        __syncthreads_and(value >= 0) + 2 * __syncthreads_and(value > 0),
                        __syncthreads_or(value == 69), __syncthreads_or(value == 70)};
}

// Lanes leave two nested loops at different times, and must all be back for each ballot.
KERNEL collatz(unsigned const* in, uint2* out) {
    unsigned steps = 0, ballots = 0;
    for (unsigned round = 0; round < 3; ++round) {
        for (unsigned n = in [threadIdx.x] + round; n != 1; ++steps) {
            if (n % 2 == 0) {
                n /= 2;
                continue;
            }
            if (n == 5) {
                break;
            }
            n = 3 * n + 1;
        }
        ballots += __popc(__ballot_sync(__activemask(), true));
    }
    out[threadIdx.x] = {steps, ballots};
}

// Each half of the warp reverses its part of the buffer, ordered by a sync of that half alone.
KERNEL reverse_halves(short const* in, short* out) {
    __shared__ short buffer[32];
    unsigned const half = threadIdx.x < 16 ? 0xffff : 0xffff0000;
    short value = in[threadIdx.x];
    for (int round = 0; round < 3; ++round) {
        buffer[threadIdx.x] = value;
        __syncwarp(half);
        value = buffer[threadIdx.x ^ 15] + 1;
        __syncwarp(half);
    }
    out[threadIdx.x] = value;
}

// The first warp polls for the second, which it must therefore let run.
KERNEL hand_over(int volatile* flag, int* out) {
    if (threadIdx.x == 32) {
        __threadfence();
        *flag = 7;
    } else if (threadIdx.x == 0) {
        while (*flag == 0) {
        }
        *out = *flag;
    }
}

struct Settings {
    signed char bias;
    double scale;
    short table[3];
    int* out;
};

__constant__ int primes[4] = {2, 3, 5, -7};
__device__ int launches = 40;

__device__ __noinline__ int2 first_two(int const* anywhere, int step) {
    if (step == 0) {
        return {anywhere[0], -1};
    }
    return {anywhere[0], anywhere[step]};
}

// One generic load reaches four state spaces at once.
KERNEL state_spaces(Settings settings) {
    __shared__ int shared[4];
    int local[4];
    int const i = threadIdx.x;
    for (int k = 0; k < 4; ++k) {
        local[k] = 100 * i + k;
    }
    if (i < 4) {
        shared[i] = settings.table[i % 3];
    }
    if (i == 0) {
        ++launches;
    }
    __syncthreads();
    int const* pointers[] = {shared, local, primes, &launches};
    int2 const pair = first_two(pointers[i % 4], i % 4 == 3 ? 0 : 1 + i % 3);
    int const again = first_two(local, 0).x + __isShared(pointers[i % 4]);
    settings.out[i] = (pair.x + 2 * pair.y + again + settings.bias) * settings.scale;
}

KERNEL coordinates(int const*, uint4* out) {
    unsigned const block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned const thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = {block, thread, lane, gridDim.z};
}

KERNEL math_library(float const* in, double (*out)[12]) {
    float const x = in[threadIdx.x];
    double const results[] = {sinf(x),    expf(x),       logf(x),          powf(x, 1.7f),
                              tanhf(x),   sin(x * 1e12), __sinf(x),        __cosf(x),
                              __log2f(x), rsqrtf(x),     __fdividef(3, x), rsqrt(double(x))};
    memcpy(out[threadIdx.x], results, sizeof results);
}
