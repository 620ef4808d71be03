// Each matrix is scaled by a power of two before anything else, so that no square overflows and
// what underflows is far below a rounding error.
#pragma once

#include "core/cuda/batched/steps.cuh"

namespace linalgd::core::batched {

template <typename T>
struct Range;

// The largest element is scaled to 2^kTop. Anything below kFloor is then dropped.
template <>
struct Range<float> {
  static constexpr int kTop = 24;
  static constexpr float kFloor = 0x1p-30F;
  static constexpr float kEpsilon = 0x1p-23F;
  static constexpr int kBias = 127;
  static constexpr int kFractionInHighWord = 23;
  static __forceinline__ float PowerOfTwo(int exponent) {
    return __int_as_float((exponent + kBias) << 23);
  }
};

template <>
struct Range<double> {
  static constexpr int kTop = 200;
  static constexpr double kFloor = 0x1p-100;
  static constexpr double kEpsilon = 0x1p-52;
  static constexpr int kBias = 1023;
  static constexpr int kFractionInHighWord = 20;
  static __forceinline__ double PowerOfTwo(int exponent) {
    return __longlong_as_double(static_cast<long long>(exponent + kBias) << 52);
  }
};

// x 2^exponent, for an exponent of up to twice the range.
template <typename T>
__forceinline__ T Shifted(T x, int exponent) {
  return x * Range<T>::PowerOfTwo(exponent / 2) * Range<T>::PowerOfTwo(exponent - exponent / 2);
}

struct Scaling {
  int exponent;
  bool finite;

  // `high_word` is the largest HighWord of the elements' sizes.
  template <typename T>
  static __forceinline__ Scaling For(unsigned high_word) {
    const int stored = high_word >> Range<T>::kFractionInHighWord;
    return {Range<T>::kTop + Range<T>::kBias - stored, stored <= 2 * Range<T>::kBias};
  }
};

}  // namespace linalgd::core::batched
