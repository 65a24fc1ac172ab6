// Each kernel is sound until `planted` is 1. All run as two blocks of 64 threads, with 256 bytes of
// dynamic shared memory. `data` holds 64 zeros and then one uninitialized int.
#define KERNEL(name) extern "C" __global__ void name(int* data, int planted)
#define T threadIdx.x
constexpr unsigned ALL = ~0u;

KERNEL(global_overrun) {
    data[T + 1 + planted * blockIdx.x] = 1;
}
KERNEL(global_underrun) {
    data[int(T) - planted] = 1;
}
KERNEL(global_misaligned) {
    reinterpret_cast<int4*>(data + 2 * planted)[T % 8] = {1, 2, 3, 4};
}
KERNEL(global_uninitialized) {
    data[T] = data[T + planted] + 1;
}
KERNEL(atomic_uninitialized) {
    atomicAdd(&data[T + planted], 1);
}
KERNEL(null_pointer) {
    *reinterpret_cast<int*>(reinterpret_cast<size_t>(data) * (1 - planted)) = 1;
}

__constant__ int table[4] = {1, 2, 3, 4};
KERNEL(constant_overrun) {
    data[T] = table[T % 4 + planted];
}
KERNEL(constant_write) {
    asm volatile("st.u32 [%0], 0;" ::"l"(planted ? table : data));
}

KERNEL(shared_overrun) {
    __shared__ int volatile first[64], second[64];
    second[T] = 2;
    first[T + planted] = 1;
}

KERNEL(dynamic_overrun) {
    extern __shared__ int dynamic[];
    dynamic[T + planted] = 1;
}

KERNEL(shared_misaligned) {
    extern __shared__ int dynamic[];
    *reinterpret_cast<short*>(reinterpret_cast<char*>(dynamic + T) + planted) = 1;
}

// What the first block wrote must not count for the second.
KERNEL(shared_uninitialized) {
    __shared__ int volatile buffer[64];
    if (!planted || blockIdx.x == 0 || T != 9) {
        buffer[T] = 1;
    }
    __syncthreads();
    data[T] = buffer[63 - T];
}

KERNEL(local_overrun) {
    int volatile values[8];
    values[T % 8 + planted] = 1;
}

KERNEL(local_uninitialized) {
    int volatile values[9];
    values[T % 8] = 1;
    data[T] = values[T % 8 + (T == 40) * planted];
}

KERNEL(register_uninitialized) {
    int value;
    asm volatile(
        "{.reg .pred p; .reg .b32 r; setp.ne.s32 p, %1, 0; @!p mov.b32 r, 1; mov.b32 %0, r;}"
        : "=r"(value)
        : "r"(planted * (T == 33)));
    data[value & 1] = 0;
}

KERNEL(division_by_zero) {
    data[T] = 100 / int(T + 1 - planted);
}

#define EXCHANGE(name, before, between, after)                                                     \
    KERNEL(name) {                                                                                 \
        __shared__ int volatile buffer[64];                                                        \
        buffer[T] = 0;                                                                             \
        __syncthreads();                                                                           \
        before;                                                                                    \
        between;                                                                                   \
        after;                                                                                     \
    }
#define UNLESS_PLANTED(sync) (planted ? void() : sync)

EXCHANGE(read_after_write, buffer[T] = 1, UNLESS_PLANTED(__syncthreads()), data[T] = buffer[T % 32])
EXCHANGE(write_after_read, data[T] = buffer[32 + T % 32], UNLESS_PLANTED(__syncthreads()),
         buffer[T] = 1)
EXCHANGE(write_after_write, buffer[T] = 1, UNLESS_PLANTED(__syncthreads()), buffer[T ^ 32] = 2)
EXCHANGE(read_after_atomic, atomicAdd(const_cast<int*>(buffer), 1), UNLESS_PLANTED(__syncthreads()),
         if (T == 32) data[0] = buffer[0])
EXCHANGE(race_in_warp, buffer[T] = 1, UNLESS_PLANTED(__syncwarp()), data[T] = buffer[T ^ 1])
EXCHANGE(race_across_warp_sync, buffer[T] = 1, __syncwarp(),
         data[T] = buffer[planted ? T % 32 : T ^ 1])
EXCHANGE(race_across_half_sync, buffer[T] = 1, __syncwarp(T & 16 ? 0xffff0000 : 0xffff),
         data[T] = buffer[T ^ (8 << planted)])
EXCHANGE(race_across_shuffle, buffer[T] = 1, data[T] = __shfl_xor_sync(ALL, T, 1),
         data[T] = buffer[T ^ planted])

// Neighbouring bytes of one word are no race.
KERNEL(race_on_a_byte) {
    __shared__ char volatile bytes[64];
    bytes[T >> planted] = T;
}

KERNEL(barrier_misses_a_lane) {
    if (!planted || T != 37) {
        __syncthreads();
    }
    data[T] = 1;
}

KERNEL(barrier_misses_a_warp) {
    if (planted && T >= 32) {
        return;
    }
    __syncthreads();
}

KERNEL(different_barriers) {
    if (planted && T >= 32) {
        asm volatile("bar.sync 0; // one");
    } else {
        asm volatile("bar.sync 0; // another");
    }
}

KERNEL(mask_names_absent_lanes) {
    if (T % 32 < 16) {
        data[T] = __shfl_xor_sync(planted ? ALL : 0xffff, T, 1);
    }
}

KERNEL(mask_omits_a_lane) {
    data[T] = __ballot_sync(ALL - planted, T & 1);
}

KERNEL(shuffle_from_absent_lane) {
    if (T % 32 < 16) {
        data[T] = __shfl_sync(0xffff, T, 15 + planted);
    }
}

KERNEL(endless_loop) {
    while (T == 35 && const_cast<int volatile*>(data)[0] != planted) {
    }
}

KERNEL(explicit_trap) {
    if (planted && T == 3) {
        __trap();
    }
}
