// What a kernel asks of an element that may be real or complex.
#pragma once

#include "core/cuda/linalg/element_parts.h"

namespace linalgd::core::kernels {

template <typename T>
__device__ RealOf<T> RealPart(T x) {
  if constexpr (kHasParts<T>) {
    return x.x;
  } else {
    return x;
  }
}

// The size of the larger part. Passes over a NaN beside a number.
template <typename T>
__device__ RealOf<T> LargerPart(T x) {
  if constexpr (kHasParts<T>) {
    return fmax(fabs(x.x), fabs(x.y));
  } else {
    return fabs(x);
  }
}

template <typename T>
__device__ RealOf<T> Size(T x) {
  if constexpr (kHasParts<T>) {
    return hypot(x.x, x.y);
  } else {
    return fabs(x);
  }
}

template <typename T>
__device__ double SquaredSize(T x) {
  if constexpr (kHasParts<T>) {
    return SquaredSize(x.x) + SquaredSize(x.y);
  } else {
    return static_cast<double>(x) * x;
  }
}

template <typename T>
__device__ bool AllPartsFinite(T x) {
  if constexpr (kHasParts<T>) {
    return isfinite(x.x) && isfinite(x.y);
  } else {
    return isfinite(x);
  }
}

template <typename T>
__device__ bool IsZero(T x) {
  if constexpr (kHasParts<T>) {
    return x.x == 0 && x.y == 0;
  } else {
    return x == 0;
  }
}

template <typename T>
__device__ int ExponentOfLargerPart(T x) {
  if constexpr (kHasParts<T>) {
    return ilogb(LargerPart(x));
  } else {
    return ilogb(x);
  }
}

// x 2^exponent.
template <typename T>
__device__ T TimesPowerOfTwo(T x, int exponent) {
  if constexpr (kHasParts<T>) {
    return {scalbn(x.x, exponent), scalbn(x.y, exponent)};
  } else {
    return scalbn(x, exponent);
  }
}

}  // namespace linalgd::core::kernels
