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

}  // namespace linalgd::core::kernels
