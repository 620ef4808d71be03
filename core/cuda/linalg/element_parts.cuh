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

// The rest is for complex elements only.

template <typename T>
__device__ T Times(T a, T b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

// Divides by a number of any size: a power of two first brings it near 1.
template <typename T>
class ComplexDivisor {
 public:
  using Real = RealOf<T>;

  __device__ explicit ComplexDivisor(T value) {
    constexpr int kWidest = sizeof(Real) == 4 ? 126 : 1022;
    boost_ = scalbn(Real{1}, -max(-kWidest, min(ilogb(LargerPart(value)), kWidest)));
    const T near = Boosted(value);
    const Real square = near.x * near.x + near.y * near.y;
    reciprocal_ = {near.x / square, -near.y / square};
  }

  __device__ T Divide(T x) const { return Times(Boosted(x), reciprocal_); }

 private:
  __device__ T Boosted(T x) const { return {x.x * boost_, x.y * boost_}; }

  Real boost_;
  T reciprocal_;
};

}  // namespace linalgd::core::kernels
