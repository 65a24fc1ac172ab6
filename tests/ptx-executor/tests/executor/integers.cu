// Integer instructions, beside what the host computes for them.
#include "instructions.h"

#ifndef __CUDACC__
template <class T>
T saturated(__int128 x) {
    return std::clamp<__int128>(x, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

// Builds a value of `width` bits one bit at a time.
template <class Bit>
u64 from_bits(int width, Bit bit) {
    u64 result = 0;
    for (int i = 0; i < width; ++i) {
        result |= u64(bit(i) & 1) << i;
    }
    return result;
}

template <class T>
T field(T a, int position, int length) {
    int const top = 8 * sizeof(T) - 1;
    bool const sign =
        std::is_signed_v<T> && length > 0 && a >> std::min(position + length - 1, top) & 1;
    return from_bits(top + 1, [=](int i) {
        return i < length && position + i <= top ? a >> (position + i) : sign;
    });
}

u64 inserted(int width, u64 field, u64 base, int position, int length) {
    return from_bits(width, [=](int i) {
        return i >= position && i < position + length ? field >> (i - position) : base >> i;
    });
}

u32 permuted(u64 bytes, u32 selectors) {
    return from_bits(32, [=](int i) {
        u32 const selector = selectors >> i / 8 * 4;
        return bytes >> ((selector & 7) * 8 + (selector & 8 ? 7 : i % 8));
    });
}

s32 highest_bit(u64 x) {
    return x == 0 ? -1 : 63 - __builtin_clzll(x);
}
s64 low_24(s32 x) {
    return s32(u32(x) << 8) >> 8;
}
u64 end_around(u64 sum) {
    return u32(sum) + (sum >> 32);
}
u64 joined(u32 low, u32 high) {
    return u64(high) << 32 | low;
}
#endif

#define ORDINARY(T)                                                                                \
    SAME(add_##T, T, T(u64(a) + u64(b)))                                                           \
    SAME(sub_##T, T, T(u64(a) - u64(b)))                                                           \
    SAME(mad_##T, T, T(u64(a) * u64(b) + u64(c)))                                                  \
    SAME(div_##T, T, T(b == 0 || b == T(-1) ? 0 : a / b))                                          \
    SAME(rem_##T, T, T(b == 0 || b == T(-1) ? 0 : a % b))                                          \
    SAME(div_by_7_##T, T, T(a / 7))                                                                \
    SAME(min_##T, T, a < b ? a : b)                                                                \
    SAME(max_##T, T, a > b ? a : b)                                                                \
    SAME(abs_##T, T, T(s64(a) < 0 ? 0 - u64(a) : a))                                               \
    SAME(logic_##T, T, T((a & b) ^ (~a | c)))                                                      \
    SAME(shifts_##T, T, T(a >> (b & 7) ^ u64(c) << (b & 7)))                                       \
    SAME(compare_##T, T, (a < b) | (a <= c) << 1 | (b > c) << 2 | (a >= b) << 3 | (a == c) << 4)   \
    SAME(predicates_##T, T, ((a < b) != (b < c)) || (a == c && b != c))                            \
    SAME(widen_##T, T, s64(a))
ORDINARY(s8)
ORDINARY(u8)
ORDINARY(s16)
ORDINARY(u16)
ORDINARY(s32)
ORDINARY(u32)
ORDINARY(s64)
ORDINARY(u64)

SAME(mul_wide_s32, s32, s64(a) * b)
SAME(mul_wide_u32, u32, u64(a) * b)
CASE(mul_wide_s16, s16, PTX(s32, "r", "mul.wide.s16 %0, %1, %2", "h"), s32(a) * b)
CASE(mad_wide_s32, s32, PTX(s64, "l", "mad.wide.s32 %0, %1, %2, -5", "r"), s64(a) * b - 5)
CASE(mul_hi_s32, s32, __mulhi(a, b), s32(s64(a) * b >> 32))
CASE(mad_hi_u32, u32, PTX(u32, "r", "mad.hi.u32 %0, %1, %2, %3", "r"), u32((u64(a) * b >> 32) + c))
CASE(mul_hi_s64, s64, __mul64hi(a, b), s64(__int128(a) * b >> 64))
CASE(mul_hi_u64, u64, __umul64hi(a, b), u64(__uint128_t(a) * b >> 64))
CASE(mul24_lo, s32, __mul24(a, b), s32(low_24(a) * low_24(b)))
CASE(mad24_hi, s32, PTX(s32, "r", "mad24.hi.s32 %0, %1, %2, %3", "r"),
     s32((low_24(a) * low_24(b) >> 16) + c))
CASE(sad, s32, __sad(a, b, c), u32(std::abs(s64(a) - b) + c))
CASE(add_sat, s32, PTX(s32, "r", "add.sat.s32 %0, %1, %2", "r"), saturated<s32>(s64(a) + b))
CASE(sub_sat, s32, PTX(s32, "r", "sub.sat.s32 %0, %1, %2", "r"), saturated<s32>(s64(a) - b))
CASE(cvt_sat_s8, s32, PTX(s32, "r", "cvt.sat.s8.s32 %0, %1", "r"), saturated<s8>(a))
CASE(cvt_sat_u32, s64, PTX(u32, "r", "cvt.sat.u32.s64 %0, %1", "l"), saturated<u32>(a))
CASE(cvt_sat_s64, u64, PTX(s64, "l", "cvt.sat.s64.u64 %0, %1", "l"), saturated<s64>(a))

CASE(carry, u32,
     PTX(u32, "r", ".reg .b32 t; add.cc.u32 t, %1, %2; addc.cc.u32 t, t, %3; addc.u32 %0, t, 0",
         "r"),
     u32(end_around(end_around(u64(a) + b) + c)))
CASE(borrow, u64, PTX(u64, "l", ".reg .b64 t; sub.cc.u64 t, %1, %2; subc.u64 %0, %3, 1", "l"),
     c - 1 - (a < b))
CASE(mad_carry, u32,
     PTX(u32, "r", ".reg .b32 t; mad.lo.cc.u32 t, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0", "r"),
     (u64(a) * b + c) >> 32)

CASE(shl_clamps, u32, PTX(u32, "r", "shl.b32 %0, %1, %2", "r"), b < 32 ? a << b : 0)
CASE(shr_clamps, u32, PTX(u32, "r", "shr.u32 %0, %1, %2", "r"), b < 32 ? a >> b : 0)
CASE(shr_signed_clamps, s32, PTX(s32, "r", "shr.s32 %0, %1, %2", "r"), a >> std::min<u32>(b, 31))
SAME(shifts_far, s64, a >> (b & 63) ^ u64(a) >> (c & 63) ^ u64(b) << (c & 63))
CASE(shf_left, u32, __funnelshift_l(a, b, c), joined(a, b) << c % 32 >> 32)
CASE(shf_left_clamp, u32, __funnelshift_lc(a, b, c), joined(a, b) << std::min(c, 32u) >> 32)
CASE(shf_right, u32, __funnelshift_r(a, b, c), u32(joined(a, b) >> c % 32))
CASE(shf_right_clamp, u32, __funnelshift_rc(a, b, c), u32(joined(a, b) >> std::min(c, 32u)))
CASE(popc, u64, __popcll(a), __builtin_popcountll(a))
CASE(clz_32, u32, __clz(a), 31 - highest_bit(a))
CASE(clz_64, u64, __clzll(a), 63 - highest_bit(a))
CASE(ffs, s32, __ffs(a), __builtin_ffs(a))
CASE(bfind_s64, s64, PTX(s32, "r", "bfind.s64 %0, %1", "l"), highest_bit(a < 0 ? ~a : a))
CASE(bfind_shift, u32, PTX(s32, "r", "bfind.shiftamt.u32 %0, %1", "r"),
     a == 0 ? -1 : __builtin_clz(a))
CASE(brev_32, u32, __brev(a), from_bits(32, [=](int i) { return a >> (31 - i); }))
CASE(brev_64, u64, __brevll(a), from_bits(64, [=](int i) { return a >> (63 - i); }))
CASE(bfe_u32, u32, PTX(u32, "r", "bfe.u32 %0, %1, %2, %3", "r"), field(a, u8(b), u8(c)))
CASE(bfe_s32, s32, PTX(s32, "r", "bfe.s32 %0, %1, %2, %3", "r"), field(a, u8(b), u8(c)))
CASE(bfe_s64, s64,
     PTX(s64, "l", ".reg .b32 p, n; cvt.u32.u64 p, %2; cvt.u32.u64 n, %3; bfe.s64 %0, %1, p, n",
         "l"),
     field(a, u8(b), u8(c)))
CASE(bfi_32, u32, PTX(u32, "r", "bfi.b32 %0, %1, %2, %3, 11", "r"), inserted(32, a, b, u8(c), 11))
CASE(bfi_64, u64, PTX(u64, "l", ".reg .b32 n; cvt.u32.u64 n, %3; bfi.b64 %0, %1, %2, 5, n", "l"),
     inserted(64, a, b, 5, u8(c)))
CASE(bmsk, u32, PTX(u32, "r", "bmsk.clamp.b32 %0, %1, %2", "r"),
     from_bits(32, [=](u32 i) { return i >= a && i - a < b; }))
CASE(szext, s32, PTX(s32, "r", "szext.wrap.s32 %0, %1, %2", "r"), field(a, 0, b & 31))
CASE(prmt, u32, PTX(u32, "r", "prmt.b32 %0, %1, %2, %3", "r"), permuted(joined(a, b), c))
CASE(lop3, u32, PTX(u32, "r", "lop3.b32 %0, %1, %2, %3, 0x1A", "r"), ((a & b) | c) ^ a)
CASE(cnot, u32, PTX(u32, "r", "cnot.b32 %0, %1", "r"), !a)
CASE(unpack_and_pack, u64,
     PTX(u64, "l", ".reg .b16 w, x, y, z; mov.b64 {w, x, y, z}, %1; mov.b64 %0, {x, y, z, w}", "l"),
     a >> 16 | a << 48)

CASE(set_lower_or, u32,
     PTX(u32, "r", ".reg .pred p; setp.hs.u32 p, %2, %3; set.lo.or.u32.u32 %0, %1, %2, p", "r"),
     a < b || b >= c ? ~0u : 0)
CASE(set_float_xor, s32,
     PTX(f32, "f", ".reg .pred p; setp.gt.s32 p, %2, %3; set.le.xor.f32.s32 %0, %1, %2, p", "r"),
     f32((a <= b) != (b > c)))
CASE(setp_pair, s32,
     PTX(s32, "r",
         ".reg .pred p, q; setp.lt.s32 p, %2, %3; setp.lt.and.s32 p|q, %1, %2, !p; selp.s32 %0, 1, "
         "0, p; @q add.s32 %0, %0, 2",
         "r"),
     b < c   ? 0
     : a < b ? 1
             : 2)
