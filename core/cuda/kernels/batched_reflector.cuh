// Householder reflectors that neither overflow nor underflow.
//
// Scaling a column by a power of two scales that column of R and changes nothing else. So each
// column is brought near 1 once, and plain sums of squares are safe from then on.
#pragma once

#include "core/cuda/kernels/batched_steps.cuh"

namespace linalgd::core::batched {

// The power of two at or below `largest`, kept where it and its reciprocal are normal.
__forceinline__ float ColumnUnit(float largest) {
  return __uint_as_float(min(max(__float_as_uint(largest) >> 23, 1U), 253U) << 23);
}
__forceinline__ double ColumnUnit(double largest) {
  return __longlong_as_double(min(max(__double_as_longlong(largest) >> 52, 1LL), 2045LL) << 52);
}

// I - tau v v^T, which takes a scaled column (head, x) to (beta, 0), with v = (1, scale * x).
template <typename T>
struct Reflector {
  // `tail` is the sum of the squares of x. Where squares would lose digits, x is far below the
  // rounding errors of its column, and counts as zero.
  __forceinline__ Reflector(T head, T tail) : beta(head) {
    const T square = fma(head, head, tail);
    if (tail == 0 || square < Limits<T>::kSmallestNormal * T(0x1p26)) return;
    beta = -copysign(sqrt(square), head);
    tau = (beta - head) / beta;
    scale = 1 / (head - beta);
  }

  T beta;
  T tau = 0;
  T scale = 0;
};

// Whether a column looks dependent, from its scaled diagonal element and its scaled norm.
template <typename T>
__forceinline__ bool IsDependent(T beta, T norm, T unit, double tolerance) {
  return fabs(beta) <= static_cast<T>(tolerance) * norm || beta * unit == 0;
}

}  // namespace linalgd::core::batched
