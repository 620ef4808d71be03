// The steps that the factorizations and solves of every size are made of.
#pragma once

#include "core/cuda/batched/reciprocals.cuh"
#include "core/cuda/batched/warp.cuh"

namespace linalgd::core::batched {

template <typename T>
struct Limits;

template <>
struct Limits<float> {
  using Key = unsigned;
  static constexpr float kSmallestNormal = 0x1p-126F;
  static constexpr float kLargest = 0x1.fffffep127F;
  static constexpr float kBoost = 0x1p64F;
};

template <>
struct Limits<double> {
  using Key = unsigned long long;
  static constexpr double kSmallestNormal = 0x1p-1022;
  static constexpr double kLargest = 0x1.fffffffffffffp1023;
  static constexpr double kBoost = 0x1p128;
};

template <typename T>
__forceinline__ bool IsFinite(T value) {
  return fabs(value) <= Limits<T>::kLargest;
}

// Complex numbers have their own: see factor/complex.cuh.
template <typename T>
__forceinline__ T Conjugate(T value) {
  return value;
}
template <typename T>
__forceinline__ T RealPart(T value) {
  return value;
}

// The worst thing seen in one matrix: a value that is not finite, else the earliest failed step.
class Verdict {
 public:
  __forceinline__ void FailIf(bool failed, int step) {
    rank_ = max(rank_, failed ? kNotFinite - 1 - step : 0);
  }

  template <typename T>
  __forceinline__ void RequireFinite(T value) {
    if (!IsFinite(value)) rank_ = kNotFinite;
  }

  // Takes in what the rest of the group has seen.
  template <int kGroup>
  __forceinline__ void Share() {
    rank_ = GroupMax<kGroup>(rank_);
  }

  // Takes in what the rest of the block has seen. Once per kernel.
  template <int kWarps>
  __forceinline__ void ShareInBlock() {
    __shared__ unsigned ranks[kWarps];
    Share<kWarpSize>();
    if (Lane() == 0) ranks[threadIdx.x / kWarpSize] = rank_;
    __syncthreads();
    rank_ = WarpMax(ranks[Lane() % kWarps]);
  }

  __forceinline__ int info() const {
    if (rank_ == kNotFinite) return -1;
    return rank_ == 0 ? 0 : kNotFinite - rank_;
  }

 private:
  static constexpr unsigned kNotFinite = 1U << 30;

  unsigned rank_ = 0;
};

// Orders candidate pivots by size, with NaN on top. Never 0, which stands for no candidate.
__forceinline__ unsigned PivotKey(float value) { return __float_as_uint(value) | 1U << 31; }
__forceinline__ unsigned long long PivotKey(double value) {
  return __double_as_longlong(value) | 1ULL << 63;
}

// The sign, the exponent and the leading digits.
__forceinline__ unsigned HighWord(float value) { return __float_as_uint(value); }
__forceinline__ unsigned HighWord(double value) { return __double_as_longlong(value) >> 32; }

// The first member of the group with the largest key.
template <int kGroup, typename Key>
__forceinline__ int FindPivot(Key key) {
  return FirstMember<kGroup>(key == GroupMax<kGroup>(key));
}

// Divides many numbers by one, also by one whose reciprocal would overflow or be subnormal. Zero
// divided by zero is zero, which lets an LU go on past a zero column.
template <typename T>
class Divisor {
 public:
  Divisor() = default;
  __forceinline__ explicit Divisor(T value) {
    const bool tiny = fabs(value) < Limits<T>::kSmallestNormal;
    boost_ = tiny ? Limits<T>::kBoost : fabs(value) > Limits<T>::kLargest / 8 ? T(0.125) : T(1);
    // The addend stands in for a zero. Beside any other boosted value it is rounded away.
    value_ = fma(value, boost_, tiny ? Limits<T>::kSmallestNormal : T(0));
    reciprocal_ = Reciprocal(value_);
  }

  // With two roundings, as LAPACK scales a column.
  __forceinline__ T Scale(T x) const { return x * boost_ * reciprocal_; }

  // Corrected, so that a quotient that T can hold comes out exactly.
  __forceinline__ T Divide(T x) const {
    const T estimate = Scale(x);
    return IsFinite(estimate) ? Quotient(x * boost_, value_, reciprocal_) : estimate;
  }

 private:
  T boost_;
  T value_;
  T reciprocal_;
};

// One row's part of a rank-1 update, from column `first` on.
template <typename T, int kN>
__forceinline__ void SubtractMultiple(T multiplier, const T (&other)[kN], T (&row)[kN],
                                      int first = 0) {
#pragma unroll
  for (int j = 0; j < kN; ++j) {
    if (j >= first) row[j] = fma(-multiplier, other[j], row[j]);
  }
}

// Judges the pivot of an LU's step.
//
// No other element needs a look. No update is ever skipped and NaN wins the search, so whatever is
// not finite spreads down its column and becomes a pivot.
template <typename T>
__forceinline__ void JudgePivot(T pivot, int step, Verdict& verdict) {
  verdict.FailIf(pivot == 0, step);
  verdict.RequireFinite(pivot);
}

// Judges the diagonal element of a Cholesky's step, and turns its column into one of L.
template <typename T>
class Root {
 public:
  __forceinline__ Root(T square, int step, Verdict& verdict) {
    // Without a branch here, the compiler mixes unrolled steps until it runs out of registers.
    if (square >= Limits<T>::kSmallestNormal * Limits<T>::kBoost) [[likely]] {
      reciprocal_ = ReciprocalRoot(square);
      root_ = SquareRoot(square, reciprocal_);
    } else {
      verdict.FailIf(!(square > 0), step);
      root_ = RootOfAnything(square);
      reciprocal_ = Reciprocal(root_);
    }
  }

  __forceinline__ T Scale(T x, bool on_diagonal) const {
    return on_diagonal ? root_ : x * reciprocal_;
  }

 private:
  static __noinline__ T RootOfAnything(T square) { return sqrt(square); }

  T root_;
  T reciprocal_;
};

// Solves with a triangle of order kN, in place. Row r * kGroup + Member() of the right-hand sides
// is `x[r]`, and that of the triangle has `element(r, column)` and `diagonal(r)`.
template <int kGroup, int kN, bool kLower, bool kUnit, typename T, int kSlots, int kRhs,
          typename Element, typename Diagonal>
__forceinline__ void Substitute(T (&x)[kSlots][kRhs], Element element, Diagonal diagonal) {
  Divisor<T> divisors[kSlots];
#pragma unroll
  for (int r = 0; r < kSlots; ++r) divisors[r] = Divisor<T>(kUnit ? T(1) : diagonal(r));
  const auto solution = [&](int r, int c) { return kUnit ? x[r][c] : divisors[r].Divide(x[r][c]); };
#pragma unroll
  for (int step = 0; step < kN - 1; ++step) {
    const int k = kLower ? step : kN - 1 - step;
    T solved[kRhs];
#pragma unroll
    for (int c = 0; c < kRhs; ++c) {
      solved[c] = Broadcast<kGroup>(solution(k / kGroup, c), k % kGroup);
    }
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      const int row = r * kGroup + Member<kGroup>();
      if (kLower ? r < k / kGroup : r > k / kGroup) continue;
      const T factor = element(r, k);
#pragma unroll
      for (int c = 0; c < kRhs; ++c) {
        if (kLower ? row > k : row < k) x[r][c] = fma(-factor, solved[c], x[r][c]);
      }
    }
  }
#pragma unroll
  for (int r = 0; r < kSlots; ++r) {
#pragma unroll
    for (int c = 0; c < kRhs; ++c) x[r][c] = solution(r, c);
  }
}

}  // namespace linalgd::core::batched
