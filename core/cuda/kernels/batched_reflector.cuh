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

// Takes a scaled column (head, x) to (beta, 0). It is I + gain u u^T with u = (lead, x), and as
// LAPACK stores it, I - tau v v^T with v = (1, scale * x).
template <typename T>
struct Reflector {
  Reflector() = default;

  // `tail` is the sum of the squares of x. Where squares would lose digits, x is far below the
  // rounding errors of its column, and counts as zero.
  __forceinline__ Reflector(T head, T tail) {
    const T square = fma(head, head, tail);
    const bool identity = tail == 0 || square < Limits<T>::kSmallestNormal * T(0x1p26);
    const T length = sqrt(identity ? T(1) : square);
    beta = identity ? head : -copysign(length, head);
    lead = head - beta;
  }

  __forceinline__ T gain() const { return Over(1, beta * lead); }
  __forceinline__ T tau() const { return Over(-lead, beta); }
  __forceinline__ T scale() const { return Over(1, lead); }

  T beta = 0;
  T lead = 0;  // 0 for the identity.

 private:
  __forceinline__ T Over(T a, T b) const {
    const T quotient = a / (lead == 0 ? T(1) : b);
    return lead == 0 ? T(0) : quotient;
  }
};

// A whole column in one thread's registers.
template <typename T, int kRows>
struct ScaledColumn {
  __forceinline__ void Normalize() {
    T largest = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) largest = fmax(largest, fabs(a[i]));
    unit = ColumnUnit(largest);
    const T reciprocal = 1 / unit;
    T square = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      a[i] *= reciprocal;
      square = fma(a[i], a[i], square);
    }
    norm = sqrt(square);
  }

  T a[kRows];
  T unit;
  T norm;
  Reflector<T> reflector;  // That of the column's own step.
};

// Whether a column looks dependent, from its scaled diagonal element and its scaled norm.
template <typename T>
__forceinline__ bool IsDependent(T beta, T norm, T unit, double tolerance) {
  return fabs(beta) <= static_cast<T>(tolerance) * norm || beta * unit == 0;
}

}  // namespace linalgd::core::batched
