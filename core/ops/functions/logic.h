// Comparisons, tests and bits.
#pragma once

#include "core/ops/functions/function.h"

namespace linalgd::core::functions {

template <>
struct Function<MapKind::kMinimum> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a < b ? a : b;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a < b || isnan(a) ? a : b;
  }
};

template <>
struct Function<MapKind::kMaximum> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a > b ? a : b;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a > b || isnan(a) ? a : b;
  }
};

template <>
struct Function<MapKind::kEqual> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a == b;
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a, Complex<T> b) {
    return a.re == b.re && a.im == b.im;
  }
};

template <>
struct Function<MapKind::kNotEqual> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a != b;
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a, Complex<T> b) {
    return a.re != b.re || a.im != b.im;
  }
};

template <>
struct Function<MapKind::kLess> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a < b;
  }
};

template <>
struct Function<MapKind::kLessEqual> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a <= b;
  }
};

template <>
struct Function<MapKind::kGreater> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a > b;
  }
};

template <>
struct Function<MapKind::kGreaterEqual> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a >= b;
  }
};

template <>
struct Function<MapKind::kWhere> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(uint32_t condition, T a, T b) {
    return condition != 0 ? a : b;
  }
};

template <>
struct Function<MapKind::kLogicalNot> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return a == 0;
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return a.re == 0 && a.im == 0;
  }
};

template <>
struct Function<MapKind::kIsnan> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T /*a*/) {
    return false;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return static_cast<bool>(isnan(a));
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return isnan(a.re) || isnan(a.im);
  }
};

template <>
struct Function<MapKind::kIsinf> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T /*a*/) {
    return false;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return static_cast<bool>(isinf(a));
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return isinf(a.re) || isinf(a.im);
  }
};

template <>
struct Function<MapKind::kIsfinite> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T /*a*/) {
    return true;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return static_cast<bool>(isfinite(a));
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return isfinite(a.re) && isfinite(a.im);
  }
};

template <>
struct Function<MapKind::kSignbit> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return static_cast<bool>(signbit(a));
  }
};

template <>
struct Function<MapKind::kBitwiseAnd> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a & b;
  }
};

template <>
struct Function<MapKind::kBitwiseOr> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a | b;
  }
};

template <>
struct Function<MapKind::kBitwiseXor> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a ^ b;
  }
};

template <>
struct Function<MapKind::kBitwiseNot> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return ~a;
  }
};

template <>
struct Function<MapKind::kLeftShift> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    return static_cast<T>(Bits(b) < 8 * sizeof(T) ? Bits(a) << b : 0);
  }
};

template <>
struct Function<MapKind::kRightShift> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    return Bits(b) < 8 * sizeof(T) ? a >> b : static_cast<T>(IsNegative(a) ? -1 : 0);
  }
};

}  // namespace linalgd::core::functions
