// CUTLASS decides which lane holds which element, and writes the instruction.

#include <cute/tensor.hpp>

// Rows of 32 by 24 and of 16 by 24 halves, one after the other, give 32 by 16 floats.
extern "C" __global__ void multiply(cute::half_t const* factors, float* product) {
    using namespace cute;
    auto left = make_tensor(make_gmem_ptr(factors), Shape<_32, _24>{}, LayoutRight{});
    auto right = make_tensor(make_gmem_ptr(factors + 32 * 24), Shape<_16, _24>{}, LayoutRight{});
    auto result = make_tensor(make_gmem_ptr(product), Shape<_32, _16>{}, LayoutRight{});

    auto mma = make_tiled_mma(SM75_16x8x8_F32F16F16F32_TN{});
    auto own = mma.get_slice(threadIdx.x);
    auto a = own.partition_fragment_A(left);
    auto b = own.partition_fragment_B(right);
    auto sums = own.partition_fragment_C(result);
    copy(DefaultCopy{}, own.partition_A(left), a);
    copy(DefaultCopy{}, own.partition_B(right), b);
    clear(sums);
    gemm(mma, a, b, sums);
    copy(DefaultCopy{}, sums, own.partition_C(result));
}
