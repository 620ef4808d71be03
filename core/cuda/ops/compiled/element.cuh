// The elements of each dtype, and the casts between them, for kernels that NVRTC compiles.
#pragma once

#include "core/runtime/portable.h"

namespace linalgd::core::kernels {

using functions::Complex;
using functions::kIsComplex;
using functions::kIsFloat;

struct element_bool {
  uint8_t byte;
};
struct element_f16 {
  uint16_t bits;
};
struct element_bf16 {
  uint16_t bits;
};
using element_f32 = float;
using element_f64 = double;
using element_i8 = int8_t;
using element_i16 = int16_t;
using element_i32 = int32_t;
using element_i64 = int64_t;
using element_u8 = uint8_t;
using element_u16 = uint16_t;
using element_u32 = uint32_t;
using element_u64 = uint64_t;
using element_c64 = Complex<float>;
using element_c128 = Complex<double>;

template <typename A, typename B>
inline constexpr bool kIsSame = false;
template <typename A>
inline constexpr bool kIsSame<A, A> = true;

// Elements that move together, 16 bytes at a time.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
  T at[kCount];
};

// A float that rounds to 16 bits as `x` does: what a float cannot hold sets its last bit.
template <typename T>
__forceinline__ float ForSmallFloat(T x) {
  if constexpr (kIsSame<T, float>) {
    return x;
  } else {
    const float cut = kIsFloat<T> ? __double2float_rz(x)
                      : T(-1) < 0 ? __ll2float_rz(x)
                                  : __ull2float_rz(x);
    return __uint_as_float(__float_as_uint(cut) | (static_cast<T>(cut) != x));
  }
}

// As ElementwisePrimitives::Copy.
template <typename To, typename From>
__forceinline__ To Cast(From x) {
  if constexpr (kIsSame<To, From>) {
    return x;
  } else if constexpr (kIsSame<From, element_bool>) {
    return Cast<To>(static_cast<uint32_t>(x.byte != 0));
  } else if constexpr (kIsSame<From, bool>) {
    return Cast<To>(static_cast<uint32_t>(x));
  } else if constexpr (kIsSame<From, element_f16>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    // The instruction drops the sign of a NaN.
    return Cast<To>(__uint_as_float(__float_as_uint(wide) | (x.bits & 0x8000u) << 16));
  } else if constexpr (kIsSame<From, element_bf16>) {
    return Cast<To>(__uint_as_float(static_cast<uint32_t>(x.bits) << 16));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {static_cast<decltype(To::re)>(x.re), static_cast<decltype(To::re)>(x.im)};
  } else if constexpr (kIsComplex<From>) {
    return {x.re != 0 || x.im != 0};
  } else if constexpr (kIsComplex<To>) {
    return {static_cast<decltype(To::re)>(x), 0};
  } else if constexpr (kIsSame<To, element_bool>) {
    return {x != 0};
  } else if constexpr (kIsSame<To, element_f16>) {
    const float wide = ForSmallFloat(x);
    To rounded;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(wide));
    return {static_cast<uint16_t>(rounded.bits | (__float_as_uint(wide) >> 16 & 0x8000))};
  } else if constexpr (kIsSame<To, element_bf16>) {
    const float wide = ForSmallFloat(x);
    const uint32_t bits = __float_as_uint(wide);
    return {static_cast<uint16_t>(wide != wide ? bits >> 16 | 0x7fff
                                               : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  } else if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    constexpr bool kSigned = To(-1) < 0;
    constexpr auto kHighest = static_cast<To>(~uint64_t{0} >> (64 - 8 * sizeof(To) + kSigned));
    constexpr auto kLowest = static_cast<To>(~kHighest);
    if (x != x) return 0;
    return x <= static_cast<From>(kLowest)    ? kLowest
           : x >= static_cast<From>(kHighest) ? kHighest
                                              : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

// The `x` of another lane, for any type. `shuffle` moves 32 bits.
template <typename T, typename Shuffle>
__forceinline__ T Shuffled(T x, Shuffle shuffle) {
  uint32_t words[sizeof(T) / 4];
  memcpy(words, &x, sizeof(T));
#pragma unroll
  for (uint32_t& word : words) word = shuffle(word);
  memcpy(&x, words, sizeof(T));
  return x;
}

}  // namespace linalgd::core::kernels
