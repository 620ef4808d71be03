// The steps that the factorizations and solves of every size are made of.
#pragma once

#include "core/cuda/kernels/batched_warp.cuh"

namespace linalgd::core::batched {

template <typename T>
struct Limits;

template <>
struct Limits<float> {
  using Key = unsigned;
  static constexpr float kSmallestNormal = 0x1p-126F;
  static constexpr float kLargest = 0x1.fffffep127F;
};

template <>
struct Limits<double> {
  using Key = unsigned long long;
  static constexpr double kSmallestNormal = 0x1p-1022;
  static constexpr double kLargest = 0x1.fffffffffffffp1023;
};

template <typename T>
__forceinline__ bool IsFinite(T value) {
  return fabs(value) <= Limits<T>::kLargest;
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

// The first member of the group with the largest key.
template <int kGroup>
__forceinline__ int FindPivot(unsigned key) {
  return FirstMember<kGroup>(key == GroupMax<kGroup>(key));
}

template <int kGroup>
__forceinline__ int FindPivot(unsigned long long key) {
  const unsigned high = key >> 32;
  const bool leads = high == GroupMax<kGroup>(high);
  const unsigned low = leads ? key : 0;
  const unsigned largest = GroupMax<kGroup>(low);
  return FirstMember<kGroup>(leads && low == largest);
}

// Divides many numbers by one, also by a subnormal one, whose reciprocal would overflow. Dividing
// by zero gives zero, which lets an LU go on past a zero column.
template <typename T>
class Divisor {
 public:
  Divisor() = default;
  __forceinline__ explicit Divisor(T value)
      : boost_(fabs(value) < Limits<T>::kSmallestNormal ? T(0x1p64) : T(1)),
        value_(value * boost_),
        reciprocal_(value == 0 ? T(0) : 1 / value_) {}

  // With two roundings, as LAPACK scales a column.
  __forceinline__ T Scale(T x) const { return x * boost_ * reciprocal_; }

 private:
  T boost_;
  T value_;
  T reciprocal_;
};

// Judges the pivot of an LU's step, and gives what scales its column.
//
// No other element needs a look. No update is ever skipped and NaN wins the search, so whatever is
// not finite spreads down its column and becomes a pivot.
template <typename T>
__forceinline__ Divisor<T> AcceptPivot(T pivot, int step, Verdict& verdict) {
  verdict.FailIf(pivot == 0, step);
  verdict.RequireFinite(pivot);
  return Divisor<T>(pivot);
}

}  // namespace linalgd::core::batched
