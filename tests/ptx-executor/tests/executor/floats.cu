// Floating-point instructions, beside the host's own arithmetic and its software half floats.
#include "instructions.h"

#ifndef __CUDACC__
template <class Compute>
auto rounded(int direction, Compute compute) {
    std::fesetround(direction);
    auto const result = compute();
    std::fesetround(FE_TONEAREST);
    return result;
}

template <class T>
T to_integer(f64 x, T for_nan) {
    using Limits = std::numeric_limits<T>;
    return x != x ? for_nan : T(std::clamp<long double>(x, Limits::min(), Limits::max()));
}

// -0 is below +0.
template <class T>
T least(T a, T b) {
    return a != a ? b : b != b ? a : a < b || (a == b && std::signbit(a)) ? a : b;
}
f32 flushed(f32 x) {
    return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.f, x) : x;
}
f32 unit_range(f32 x) {
    return x > 1 ? 1 : x > 0 ? x : 0;
}

// A double is so much wider than a half that rounding twice does no harm.
f16 fused(f16 a, f16 b, f16 c) {
    return __double2half(std::fma(f64(f32(a)), f64(f32(b)), f64(f32(c))));
}
#endif

#define DIRECTED(name, T, on_device, direction, on_host)                                           \
    CASE(name, T, on_device, rounded(direction, [=] { return on_host; }))

#define ROUNDING(r, direction, to_whole)                                                           \
    DIRECTED(add_f32_##r, f32, __fadd_##r(a, b), direction, a + b)                                 \
    DIRECTED(sub_f32_##r, f32, __fsub_##r(a, b), direction, a - b)                                 \
    DIRECTED(mul_f32_##r, f32, __fmul_##r(a, b), direction, (a * b))                               \
    DIRECTED(div_f32_##r, f32, __fdiv_##r(a, b), direction, a / b)                                 \
    DIRECTED(rcp_f32_##r, f32, __frcp_##r(a), direction, 1 / a)                                    \
    DIRECTED(fma_f32_##r, f32, __fmaf_##r(a, b, c), direction, std::fma(a, b, c))                  \
    DIRECTED(add_f64_##r, f64, __dadd_##r(a, b), direction, a + b)                                 \
    DIRECTED(mul_f64_##r, f64, __dmul_##r(a, b), direction, (a * b))                               \
    DIRECTED(div_f64_##r, f64, __ddiv_##r(a, b), direction, a / b)                                 \
    DIRECTED(fma_f64_##r, f64, __fma_##r(a, b, c), direction, std::fma(a, b, c))                   \
    DIRECTED(f64_to_f32_##r, f64, __double2float_##r(a), direction, f32(a))                        \
    DIRECTED(s32_to_f32_##r, s32, __int2float_##r(a), direction, f32(a))                           \
    DIRECTED(u32_to_f32_##r, u32, __uint2float_##r(a), direction, f32(a))                          \
    DIRECTED(s64_to_f32_##r, s64, __ll2float_##r(a), direction, f32(a))                            \
    DIRECTED(u64_to_f64_##r, u64, __ull2double_##r(a), direction, f64((long double)a))             \
    SAME(f32_to_f16_##r, f32, __float2half_##r(a))                                                 \
    SAME(s32_to_f16_##r, s32, __int2half_##r(a))                                                   \
    CASE(whole_f32_##r, f32, to_whole(a), std::to_whole(a))                                        \
    CASE(whole_f64_##r, f64, to_whole(a), std::to_whole(a))                                        \
    CASE(f32_to_s32_##r, f32, __float2int_##r(a), to_integer<s32>(std::to_whole(a), 0))            \
    CASE(f32_to_u32_##r, f32, __float2uint_##r(a), to_integer<u32>(std::to_whole(a), 0))           \
    CASE(f32_to_s64_##r, f32, __float2ll_##r(a), to_integer<s64>(std::to_whole(a), INT64_MIN))     \
    CASE(f64_to_s32_##r, f64, __double2int_##r(a), to_integer<s32>(std::to_whole(a), INT32_MIN))   \
    CASE(f64_to_u64_##r, f64, __double2ull_##r(a), to_integer<u64>(std::to_whole(a), 1ull << 63))  \
    CASE(f16_to_s16_##r, f16, __half2short_##r(a), to_integer<s16>(std::to_whole(f32(a)), 0))
ROUNDING(rn, FE_TONEAREST, rint)
ROUNDING(rz, FE_TOWARDZERO, trunc)
ROUNDING(rd, FE_DOWNWARD, floor)
ROUNDING(ru, FE_UPWARD, ceil)

#define ORDINARY(T)                                                                                \
    SAME(sqrt_##T, T, std::sqrt(a))                                                                \
    SAME(abs_and_neg_##T, T, std::fabs(a) / -b)                                                    \
    SAME(copysign_##T, T, std::copysign(a, b))                                                     \
    CASE(min_##T, T, std::fmin(a, b), least(a, b))                                                 \
    CASE(max_##T, T, std::fmax(a, b), -least(-a, -b))
ORDINARY(f32)
ORDINARY(f64)

#define RELATION(name, holds)                                                                      \
    CASE(name##_f32, f32, PTX(u32, "r", "set." #name ".u32.f32 %0, %1, %2", "f"),                  \
         (holds) ? ~0u : 0)                                                                        \
    CASE(name##_f64, f64, PTX(u32, "r", "set." #name ".u32.f64 %0, %1, %2", "d"), (holds) ? ~0u : 0)
RELATION(eq, a == b)
RELATION(ne, a<b || a> b)
RELATION(lt, a < b)
RELATION(le, a <= b)
RELATION(gt, a > b)
RELATION(ge, a >= b)
RELATION(equ, !(a < b || a > b))
RELATION(neu, a != b)
RELATION(ltu, !(a >= b))
RELATION(leu, !(a > b))
RELATION(gtu, !(a <= b))
RELATION(geu, !(a < b))
RELATION(num, !std::isunordered(a, b))
RELATION(nan, std::isunordered(a, b))

#define CLASS(name, holds)                                                                         \
    CASE(name, f32,                                                                                \
         PTX(u32, "r", ".reg .pred p; testp." #name ".f32 p, %1; selp.u32 %0, 1, 0, p", "f"),      \
         holds)
CLASS(finite, std::isfinite(a))
CLASS(infinite, std::isinf(a))
CLASS(number, !std::isnan(a))
CLASS(notanumber, std::isnan(a))
CLASS(normal, std::isnormal(a) || a == 0)
CLASS(subnormal, std::fpclassify(a) == FP_SUBNORMAL)

CASE(add_ftz, f32, PTX(f32, "f", "add.ftz.f32 %0, %1, %2", "f"), flushed(flushed(a) + flushed(b)))
CASE(mul_ftz, f32, PTX(f32, "f", "mul.ftz.f32 %0, %1, %2", "f"), flushed(flushed(a) * flushed(b)))
CASE(neg_ftz, f32, PTX(f32, "f", "neg.ftz.f32 %0, %1", "f"), -flushed(a))
CASE(set_ftz, f32, PTX(u32, "r", "set.eq.ftz.u32.f32 %0, %1, %2", "f"),
     flushed(a) == flushed(b) ? ~0u : 0)
CASE(cvt_ftz, f32, PTX(s32, "r", "cvt.rpi.ftz.s32.f32 %0, %1", "f"),
     to_integer<s32>(std::ceil(flushed(a)), 0))
CASE(fma_sat, f32, PTX(f32, "f", "fma.rn.sat.f32 %0, %1, %2, %3", "f"),
     unit_range(std::fma(a, b, c)))
CASE(cvt_sat, f32, __saturatef(a), unit_range(a))
CASE(f32_to_s8, f32, PTX(s32, "r", "cvt.rni.s8.f32 %0, %1", "f"), to_integer<s8>(std::rint(a), 0))
SAME(f32_to_f64, f32, f64(a))

SAME(f16_to_f32, f16, __half2float(a))
SAME(f64_to_f16, f64, __double2half(a))
SAME(add_f16, f16, __hadd(a, b))
SAME(sub_f16, f16, __hsub(a, b))
SAME(mul_f16, f16, __hmul(a, b))
SAME(add_sat_f16, f16, __hadd_sat(a, b))
SAME(abs_and_neg_f16, f16, __hadd(__habs(a), __hneg(b)))
SAME(compare_f16, f16, __hlt(a, b) | __hgeu(a, c) << 1 | __heq(b, c) << 2)
CASE(fma_f16, f16, __hfma(a, b, c), fused(a, b, c))
SAME(add_f16x2, f16x2, __hadd2(a, b))
SAME(mul_f16x2, f16x2, __hmul2(__hneg2(a), __habs2(b)))
SAME(set_f16x2, f16x2, __hle2(a, b))
SAME(set_mask_f16x2, f16x2, __hgtu2_mask(a, b))
SAME(pack_f16x2, f32, __floats2half2_rn(a, b))
SAME(swap_f16x2, f16x2, __lowhigh2highlow(a))
CASE(fma_f16x2, f16x2, __hfma2(a, b, c), f16x2(fused(a.x, b.x, c.x), fused(a.y, b.y, c.y)))
CASE(setp_f16x2, u32,
     PTX(u32, "r",
         ".reg .pred p, q; setp.lt.f16x2 p|q, %1, %2; selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2",
         "r"),
     __hlt(bits<f16>(a), bits<f16>(b)) + 2 * __hlt(bits<f16>(a >> 16), bits<f16>(b >> 16)))
