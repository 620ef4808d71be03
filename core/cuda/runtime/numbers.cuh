// The floats as kernels load, widen and store them.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "core/array/small_float.h"

namespace linalgd::core::kernels {

// What one instruction loads or stores.
template <typename T, int kCount>
struct alignas(kCount == 1 ? alignof(T) : sizeof(T) * kCount) Pack {
  T values[kCount];
};

// To the type that arithmetic is done in. Exact.
__device__ inline float Widen(Float16 x) { return __half2float(__ushort_as_half(x.bits)); }
__device__ inline float Widen(BFloat16 x) { return __bfloat162float(__ushort_as_bfloat16(x.bits)); }
__device__ inline float Widen(float x) { return x; }
__device__ inline double Widen(double x) { return x; }

// Rounds a float or a double once, to nearest.
template <typename T, typename Wide>
__device__ T Narrow(Wide x) {
  T result;
  if constexpr (std::is_same_v<T, Float16>) {
    result.bits = __half_as_ushort(__half(x));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    result.bits = __bfloat16_as_ushort(__nv_bfloat16(x));
  } else {
    result = static_cast<T>(x);
  }
  return result;
}

template <typename T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

__device__ inline uint32_t ToBits(float x) { return __float_as_uint(x); }
__device__ inline uint64_t ToBits(double x) { return __double_as_longlong(x); }
__device__ inline float FromBits(uint32_t bits) { return __uint_as_float(bits); }
__device__ inline double FromBits(uint64_t bits) { return __longlong_as_double(bits); }

// Whether a multiplication by 1 / x can stand in for a division: x is far from both ends of the
// range.
__device__ inline bool HasSafeReciprocal(float x) {
  return fabs(x) > 0x1p-100f && fabs(x) < 0x1p100f;
}
__device__ inline bool HasSafeReciprocal(double x) {
  return fabs(x) > 0x1p-960 && fabs(x) < 0x1p960;
}

}  // namespace linalgd::core::kernels
