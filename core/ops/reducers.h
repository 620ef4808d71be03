// The reductions and scans that both back ends compile, on the types of portable.h. Sums, means,
// extremes and norms of floats are not among them: each back end guards those its own way.
#pragma once

#include "core/ops/functions.h"

namespace linalgd::core::functions {

// The type in which sums and products of T accumulate.
template <Integer T>
LINALGD_PORTABLE auto Widest(T x) {
  if constexpr (static_cast<T>(-1) < 0)
    return static_cast<int64_t>(x);
  else
    return static_cast<uint64_t>(x);
}
template <Float T>
LINALGD_PORTABLE double Widest(T x) {
  return x;
}
template <typename T>
LINALGD_PORTABLE Complex<double> Widest(Complex<T> x) {
  return {x.re, x.im};
}

// A State stands for some elements. Of(x, place) is that of one, Merge that of two in a row, and
// Empty that of none.
template <ReduceKind kKind, typename T>
struct Reducer;

template <typename T, MapKind kStep>
struct Accumulator {
  using State = decltype(Widest(T{}));

  static LINALGD_PORTABLE State Of(T x, int64_t /*place*/) { return Widest(x); }
  static LINALGD_PORTABLE State Merge(State a, State b) { return Function<kStep>::Apply(a, b); }
  static LINALGD_PORTABLE State Result(State state) { return state; }
};

template <typename T>
struct Reducer<ReduceKind::kSum, T> : Accumulator<T, MapKind::kAdd> {
  // Adding -0 changes no float, where adding 0 changes -0.
  static LINALGD_PORTABLE auto Empty() { return Function<MapKind::kNegate>::Apply(Widest(T{})); }
};

template <typename T>
struct Reducer<ReduceKind::kProd, T> : Accumulator<T, MapKind::kMultiply> {
  using State = decltype(Widest(T{}));

  static LINALGD_PORTABLE State Empty() { return State{1}; }
  static LINALGD_PORTABLE State Merge(State a, State b) {
    if constexpr (kIsComplex<T>) {
      // Multiplying by 1 + 0i would turn the other part of an infinity into NaN.
      if (a.re == 1 && a.im == 0) return b;
      if (b.re == 1 && b.im == 0) return a;
    }
    return Function<MapKind::kMultiply>::Apply(a, b);
  }
};

// The first element that none is beyond, or the first NaN.
template <typename T, MapKind kBeyond, bool kPlace>
struct Extreme {
  struct State {
    T value;
    int64_t place;  // -1 if there is none.
  };

  static LINALGD_PORTABLE State Empty() { return {T{}, -1}; }
  static LINALGD_PORTABLE State Of(T x, int64_t place) { return {x, kPlace ? place : 0}; }
  static LINALGD_PORTABLE State Merge(State a, State b) {
    if (a.place < 0 || b.place < 0) return a.place < 0 ? b : a;
    const bool a_nan = Function<MapKind::kIsnan>::Apply(a.value);
    const bool b_nan = Function<MapKind::kIsnan>::Apply(b.value);
    if (a.value == b.value || (a_nan && b_nan)) return a.place <= b.place ? a : b;
    return a_nan || Function<kBeyond>::Apply(a.value, b.value) ? a : b;
  }
  static LINALGD_PORTABLE auto Result(State state) {
    if constexpr (kPlace)
      return state.place;
    else
      return state.value;
  }
};

template <typename T>
struct Reducer<ReduceKind::kMin, T> : Extreme<T, MapKind::kLess, false> {};
template <typename T>
struct Reducer<ReduceKind::kMax, T> : Extreme<T, MapKind::kGreater, false> {};
template <typename T>
struct Reducer<ReduceKind::kArgmin, T> : Extreme<T, MapKind::kLess, true> {};
template <typename T>
struct Reducer<ReduceKind::kArgmax, T> : Extreme<T, MapKind::kGreater, true> {};

}  // namespace linalgd::core::functions
