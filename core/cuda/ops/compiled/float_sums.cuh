// Sums and norms of floats, for reduce.cu and fused.cuh. A Target is as ReduceTarget.
//
// An f64 sum could overflow, and an f64 norm underflow too, so each carries scaled sums along. They
// cost no time beside the loads, and spare a second pass.
#pragma once

#include "core/cuda/ops/plans.h"

namespace linalgd::core::kernels {

// Word 0 sums the numbers that cannot overflow it. Word 1 sums the huge ones, shrunk, and word 2
// its rounding errors, so that a mean is not rounded out of range.
struct Sum {
  static constexpr int kWords = 3;
  static constexpr double kHuge = 0x1p960;
  static constexpr double kShrink = 0x1p-64;

  __device__ Partial Empty() const { return {}; }
  __device__ void AddShrunk(Partial& sum, double x) const {
    const double total = sum.words[1] + x;
    const double taken = total - sum.words[1];
    sum.words[2] += (sum.words[1] - (total - taken)) + (x - taken);
    sum.words[1] = total;
  }
  __device__ void Add(Partial& sum, float x) const { sum.words[0] += x; }
  __device__ void Add(Partial& sum, double x) const {
    if (fabs(x) >= kHuge) {
      AddShrunk(sum, x * kShrink);
    } else {
      sum.words[0] += x;
    }
  }
  __device__ void Add(Partial& sum, const Partial& other) const {
    sum.words[0] += other.words[0];
    sum.words[2] += other.words[2];
    AddShrunk(sum, other.words[1]);
  }
  template <typename Target>
  __device__ double Result(const Partial& sum, const Target& target) const {
    const double n = target.divisor;
    if (sum.words[1] == 0 && sum.words[2] == 0) return n == 1 ? sum.words[0] : sum.words[0] / n;
    double huge = sum.words[1] / n;
    if (isfinite(huge)) huge += (fma(-huge, n, sum.words[1]) + sum.words[2]) / n;
    return huge / kShrink + sum.words[0] / n;
  }
};

// The sum of squares as it is, shrunk and grown.
struct Norm {
  static constexpr int kWords = 3;
  static constexpr double kScale = 0x1p600;

  __device__ Partial Empty() const { return {}; }
  __device__ void Add(Partial& sum, const Partial& other) const {
    for (int i = 0; i < kWords; ++i) sum.words[i] += other.words[i];
  }
  __device__ void Add(Partial& sum, float x) const { sum.words[0] += static_cast<double>(x) * x; }
  __device__ void Add(Partial& sum, double x) const {
    const double shrunk = x * (1 / kScale);
    const double grown = x * kScale;
    sum.words[0] += x * x;
    sum.words[1] += shrunk * shrunk;
    sum.words[2] += grown * grown;
  }
  template <typename Target>
  __device__ double Result(const Partial& sum, const Target& target) const {
    if (target.format.bytes == 8 && isinf(sum.words[0])) return sqrt(sum.words[1]) * kScale;
    if (target.format.bytes == 8 && sum.words[0] < 0x1p-900) return sqrt(sum.words[2]) / kScale;
    return sqrt(sum.words[0]);
  }
};

}  // namespace linalgd::core::kernels
