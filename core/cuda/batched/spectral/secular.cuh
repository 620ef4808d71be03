// The eigenvalues of diag(poles) + rho z z^T, which are the roots of the secular function
// 1 + rho sum z[i]^2 / (poles[i] - x). One lies between each two poles, and one after the last.
// A group of threads finds one root, and shares the terms of each sum.
#pragma once

#include "core/cuda/batched/spectral/scaling.cuh"

namespace linalgd::core::batched {

// Kept as its offset from the nearest pole, so that its distance to every pole has all its digits.
template <typename T>
struct alignas(2 * sizeof(T)) SecularRoot {
  __forceinline__ T Above(T x) const { return (pole - x) + offset; }

  T pole;
  T offset;
};

// The poles ascend, and |z|^2 is at most 2. No root is closer to a pole than `closest`.
template <typename T, int kGroup>
struct SecularEquation {
  // The root after poles[k]. The whole warp makes the call, and k >= count asks for nothing.
  __forceinline__ SecularRoot<T> Solve(int k) const {
    bool done = k >= count;
    const bool last = k >= count - 1;
    // The search is for the distance t from the origin towards a pole that is `gap` away.
    const T gap = last ? 6 * rho : poles[k + 1] - poles[k];
    T t = last ? rho : gap / 2;
    int origin = done ? 0 : k;
    const bool in_far_half = Evaluate(done, origin, 1, t).value < 0 && !last;
    const T direction = in_far_half ? -1 : 1;
    origin += in_far_half;

    T low = closest;
    T high = gap / 2;
    T before = 0;
    bool exact_weight = !last;
#pragma unroll 1
    for (int step = 0; step < kMostSteps && __any_sync(kWholeWarp, !done); ++step) {
      const Sums f = Evaluate(done, origin, direction, t);
      (f.value < 0 ? low : high) = t;
      done = done || fabs(f.value) <= 2 * kEpsilon * f.sizes || high - low <= 2 * kEpsilon * high;
      // Either model can crawl, but seldom where the other does.
      exact_weight ^= f.value * before > 0 && 10 * fabs(f.value) > fabs(before);
      before = f.value;
      const T guess = Interpolate(f, exact_weight, rho * z[origin] * z[origin], gap, t);
      if (done) continue;
      const bool trusted = guess > low && guess < high && (step < kFreeSteps || step % 2 == 0);
      t = trusted ? guess : sqrt(low) * sqrt(high);
    }
    return {poles[origin], direction * t};
  }

  const T* poles;
  const T* z;
  int count;
  T rho;
  T closest;

 private:
  static constexpr T kEpsilon = Range<T>::kEpsilon;
  // About 5 are usual. After the free steps every other one halves the logarithm of high / low, so
  // the search has ended before the last.
  static constexpr int kFreeSteps = 16;
  static constexpr int kMostSteps = kFreeSteps + 2 * 64;

  // Of the function times the direction, which rises with t.
  struct Sums {
    T value;
    T sizes;  // Of the terms, which bounds the rounding error.
    // These leave out the origin's own term.
    T rest;
    T slope_behind;
    T slope_ahead;
  };

  __forceinline__ Sums Evaluate(bool skipped, int origin, T direction, T t) const {
    const T from = poles[origin];
    const int terms = skipped ? 0 : count;
    T rest = 0;
    T sizes = 0;
    T behind = 0;
    T ahead = 0;
#pragma unroll 4
    for (int i = Member<kGroup>(); i < terms; i += kGroup) {
      const T distance = fma(direction, poles[i] - from, -t);
      const T ratio = i == origin ? T(0) : z[i] * Reciprocal(distance);
      rest = fma(z[i], ratio, rest);
      sizes = fma(fabs(z[i]), fabs(ratio), sizes);
      behind = fma(distance < 0 ? ratio : T(0), ratio, behind);
      ahead = fma(distance < 0 ? T(0) : ratio, ratio, ahead);
    }
    const auto total = [&](T part) {
      return rho * Butterfly<1, kGroup>(part, [](T x, T y) { return x + y; });
    };
    const T own = rho * z[origin] * z[origin] * Reciprocal(t);
    rest = direction + total(rest);
    return {rest - own, 1 + total(sizes) + own, rest, total(behind), total(ahead)};
  }

  // The root of c - near / x + far / (gap - x), which has the function's value and slope at t. The
  // slope of the poles behind the origin goes to `near`, or with `exact_weight` to `far`.
  static __forceinline__ T Interpolate(const Sums& f, bool exact_weight, T weight, T gap, T t) {
    const T to_near = exact_weight ? T(0) : f.slope_behind * t;
    const T to_far = (exact_weight ? f.slope_behind + f.slope_ahead : f.slope_ahead) * (gap - t);
    const T near = fma(to_near, t, weight);
    const T far = to_far * (gap - t);
    const T c = f.rest + to_near - to_far;
    const T b = fma(c, gap, far + near);
    const T difference = fma(c, gap, far - near);
    const T root = sqrt(fma(difference, difference, 4 * near * far));
    return (b > 0 ? 2 * near * gap : b - root) * Reciprocal(b > 0 ? b + root : 2 * c);
  }
};

}  // namespace linalgd::core::batched
