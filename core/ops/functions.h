// A functor for each row of kFunctions. The host's compiler, nvcc and NVRTC all compile this file,
// and the last has no system headers.
#pragma once

#include "core/array/map_kind.h"

#ifndef __CUDACC__
#include <cmath>
#define LINALGD_FUNCTION \
  template <typename T>  \
  static T
#else
#define LINALGD_FUNCTION \
  template <typename T>  \
  __device__ static T
#endif

namespace linalgd::core::functions {

#ifndef __CUDACC__
using std::exp;
using std::fabs;
using std::log;
using std::pow;
using std::sqrt;
#endif

// Apply takes as many operands as the row says, as float or double. kIsLong marks one of many
// instructions, which a GPU keeps out of the kernel for plain arithmetic.
template <MapKind kKind>
struct Function;

template <>
struct Function<MapKind::kAdd> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a, T b) { return a + b; }
};

template <>
struct Function<MapKind::kSubtract> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a, T b) { return a - b; }
};

template <>
struct Function<MapKind::kMultiply> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a, T b) { return a * b; }
};

template <>
struct Function<MapKind::kDivide> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a, T b) { return a / b; }
};

template <>
struct Function<MapKind::kMinimum> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a, T b) { return a < b || a != a ? a : b; }
};

template <>
struct Function<MapKind::kMaximum> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a, T b) { return a > b || a != a ? a : b; }
};

template <>
struct Function<MapKind::kPower> {
  static constexpr bool kIsLong = true;
  LINALGD_FUNCTION Apply(T a, T b) { return pow(a, b); }
};

template <>
struct Function<MapKind::kNegate> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a) { return -a; }
};

template <>
struct Function<MapKind::kAbs> {
  static constexpr bool kIsLong = false;
  LINALGD_FUNCTION Apply(T a) { return fabs(a); }
};

template <>
struct Function<MapKind::kSqrt> {
  static constexpr bool kIsLong = true;
  LINALGD_FUNCTION Apply(T a) { return sqrt(a); }
};

template <>
struct Function<MapKind::kExp> {
  static constexpr bool kIsLong = true;
  LINALGD_FUNCTION Apply(T a) { return exp(a); }
};

template <>
struct Function<MapKind::kLog> {
  static constexpr bool kIsLong = true;
  LINALGD_FUNCTION Apply(T a) { return log(a); }
};

// A function of any arity, called with two operands.
template <MapKind kKind, int kArity>
struct Padded {
  static_assert(kArity == 1 || kArity == 2);

  LINALGD_FUNCTION Apply(T a, [[maybe_unused]] T b) {
    if constexpr (kArity == 1) {
      return Function<kKind>::Apply(a);
    } else {
      return Function<kKind>::Apply(a, b);
    }
  }
};

}  // namespace linalgd::core::functions

#undef LINALGD_FUNCTION
