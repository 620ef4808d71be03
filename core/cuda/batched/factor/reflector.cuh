// Householder reflectors that neither overflow nor underflow.
//
// Scaling a column by a power of two scales that column of R and changes nothing else. So each
// column is brought near 1 once, and plain sums of squares are safe from then on.
#pragma once

#include "core/cuda/batched/steps.cuh"

namespace linalgd::core::batched {

// The power of two at or below `largest`, kept where it and its reciprocal are normal.
__forceinline__ float ColumnUnit(float largest) {
  return __uint_as_float(min(max(__float_as_uint(largest) >> 23, 1U), 253U) << 23);
}
__forceinline__ double ColumnUnit(double largest) {
  return __longlong_as_double(min(max(__double_as_longlong(largest) >> 52, 1LL), 2045LL) << 52);
}

// Brings the largest of a column's `values` near 1, and returns the power of two that it divided
// them by. `over_column(value, combine)` combines the values of the threads that share the column.
template <typename T, int kCount, typename OverColumn>
__forceinline__ T ScaleColumn(T (&values)[kCount], OverColumn over_column) {
  T largest = 0;
  if constexpr (sizeof(T) == 4) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) largest = fmax(largest, fabs(values[i]));
  } else {
    // Only the exponent counts, and integers compare in one instruction.
    unsigned word = 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) word = max(word, HighWord(values[i]) & 0x7ff00000);
    largest = __longlong_as_double(static_cast<long long>(word) << 32);
  }
  const T unit = ColumnUnit(over_column(largest, [](T a, T b) { return fmax(a, b); }));
  const T reciprocal = Reciprocal(unit);
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] *= reciprocal;
  return unit;
}

template <typename T, int kCount>
__forceinline__ T SumOfSquares(const T (&values)[kCount]) {
  T sum = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) sum = fma(values[i], values[i], sum);
  return sum;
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
    const T length = SquareRoot(square, ReciprocalRoot(square));
    beta = identity ? head : -copysign(length, head);
    lead = head - beta;
  }

  __forceinline__ T gain() const { return lead == 0 ? T(0) : Reciprocal(beta * lead); }
  __forceinline__ T tau() const {
    return lead == 0 ? T(0) : Quotient(-lead, beta, Reciprocal(beta));
  }
  __forceinline__ T scale() const { return lead == 0 ? T(0) : Reciprocal(lead); }

  T beta = 0;
  T lead = 0;  // 0 for the identity.
};

// A whole column in one thread's registers.
template <typename T, int kRows>
struct ScaledColumn {
  // Takes the first kGiven elements from `element(i)`. The others are zero.
  template <int kGiven, typename Element>
  __forceinline__ void Load(Element element, Verdict& verdict) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) a[i] = i < kGiven ? element(i) : T(0);
    unit = ScaleColumn(a, [](T value, auto) { return value; });
    norm = sqrt(SumOfSquares(a));
    verdict.RequireFinite(norm);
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
