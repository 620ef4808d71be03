// Roots, exponentials, logarithms, and circular, hyperbolic and special functions.
#pragma once

#include "core/ops/functions/function.h"

namespace linalgd::core::functions {

template <>
struct Function<MapKind::kSqrt> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return sqrt(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Sqrt(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kExp> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return exp(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Exp(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kExpm1> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return expm1(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Expm1(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kLog> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return log(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Log(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kLog1p> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return log1p(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Log1p(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kLog2> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return log2(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Log2(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kLog10> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return log10(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Log10(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kSin> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return sin(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Sin(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kCos> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return cos(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Cos(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kTan> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return tan(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Tan(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kAsin> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return asin(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Asin(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kAcos> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return acos(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Acos(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kAtan> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return atan(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Atan(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kSinh> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return sinh(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Sinh(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kCosh> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return cosh(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Cosh(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kTanh> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return tanh(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Tanh(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kAsinh> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return asinh(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Asinh(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kAcosh> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return acosh(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Acosh(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kAtanh> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return atanh(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Atanh(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kAtan2> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return atan2(a, b);
  }
};

template <>
struct Function<MapKind::kHypot> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return hypot(a, b);
  }
};

template <>
struct Function<MapKind::kLogaddexp> {
  template <Float T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    // Equal infinities have no difference.
    if (a == b) return a + static_cast<T>(complex::kLn2);
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
  }
};

template <>
struct Function<MapKind::kErf> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return erf(a);
  }
};

template <>
struct Function<MapKind::kLgamma> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return lgamma(a);
  }
};

template <>
struct Function<MapKind::kExpit> {
  template <Float T>
  static LINALGD_PORTABLE T Apply(T a) {
    const T small = exp(-fabs(a));
    return (a < 0 ? small : 1) / (1 + small);
  }
};

}  // namespace linalgd::core::functions
