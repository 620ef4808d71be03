// Sums, products, quotients, powers and signs.
#pragma once

#include "core/ops/functions/function.h"

namespace linalgd::core::functions {

template <>
struct Function<MapKind::kAdd> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    return static_cast<T>(Bits(a) + Bits(b));
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a + b;
  }
  template <typename T>
  static LINALGD_PORTABLE Complex<T> Apply(Complex<T> a, Complex<T> b) {
    return {a.re + b.re, a.im + b.im};
  }
};

template <>
struct Function<MapKind::kSubtract> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    return static_cast<T>(Bits(a) - Bits(b));
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a - b;
  }
  template <typename T>
  static LINALGD_PORTABLE Complex<T> Apply(Complex<T> a, Complex<T> b) {
    return {a.re - b.re, a.im - b.im};
  }
};

template <>
struct Function<MapKind::kMultiply> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    return static_cast<T>(Bits(a) * Bits(b));
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a * b;
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a, Complex<T> b) {
    return complex::Multiply(a, b);
  }
};

template <>
struct Function<MapKind::kDivide> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return a / b;
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a, Complex<T> b) {
    return complex::Narrowed<T>(complex::Divide(complex::Widened(a), complex::Widened(b)));
  }
};

template <>
struct Function<MapKind::kNegate> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a) {
    return static_cast<T>(0 - Bits(a));
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return -a;
  }
  template <typename T>
  static LINALGD_PORTABLE Complex<T> Apply(Complex<T> a) {
    return {-a.re, -a.im};
  }
};

template <>
struct Function<MapKind::kAbs> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a) {
    return static_cast<T>(IsNegative(a) ? 0 - Bits(a) : Bits(a));
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return fabs(a);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return hypot(a.re, a.im);
  }
};

template <>
struct Function<MapKind::kPower> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    if (IsNegative(b) && a != 1 && a != static_cast<T>(-1)) return 0;
    auto power = Bits(T{1});
    auto square = Bits(a);
    for (auto rest = Bits(b); rest != 0; rest /= 2, square *= square) {
      if (rest % 2 != 0) power *= square;
    }
    return static_cast<T>(power);
  }
  template <Float T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    // These take a small part of the time of `pow`, and are off by less than 3 ulps.
    if (b == 2) return a * a;
    if (b == 3) return a * a * a;
    if (b == 4) return (a * a) * (a * a);
    return pow(a, b);
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a, Complex<T> b) {
    return complex::Narrowed<T>(complex::Power(complex::Widened(a), complex::Widened(b)));
  }
};

template <>
struct Function<MapKind::kFloorDivide> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    if (b == 0) return 0;
    // The least integer over -1 would trap.
    if (IsNegative(b) && b == static_cast<T>(-1)) return static_cast<T>(0 - Bits(a));
    return a / b - (a % b != 0 && IsNegative(a) != IsNegative(b) ? 1 : 0);
  }
  template <Float T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    if (!isfinite(a) || !isfinite(b) || b == 0) return floor(a / b);
    // The remainder is exact, so this is a whole number but for its rounding.
    const T rest = fmod(a, b);
    const T whole = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return whole == 0 ? copysign(T{0}, a / b) : whole;
  }
};

template <>
struct Function<MapKind::kRemainder> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    if (b == 0 || (IsNegative(b) && b == static_cast<T>(-1))) return 0;
    const T rest = a % b;
    return rest != 0 && IsNegative(rest) != IsNegative(b) ? rest + b : rest;
  }
  template <Float T>
  static LINALGD_PORTABLE T Apply(T a, T b) {
    const T rest = fmod(a, b);
    if (rest == 0) return copysign(T{0}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

template <>
struct Function<MapKind::kSign> {
  template <Integer T>
  static LINALGD_PORTABLE T Apply(T a) {
    return static_cast<T>(IsNegative(a) ? -1 : a != 0 ? 1 : 0);
  }
  template <Float T>
  static LINALGD_PORTABLE T Apply(T a) {
    return a < 0 ? -1 : a > 0 ? 1 : a + 0;
  }
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return complex::Narrowed<T>(complex::Sign(complex::Widened(a)));
  }
};

template <>
struct Function<MapKind::kCopysign> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return copysign(a, b);
  }
};

template <>
struct Function<MapKind::kNextafter> {
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a, T b) {
    return nextafter(a, b);
  }
};

template <>
struct Function<MapKind::kFloor> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return a;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return floor(a);
  }
};

template <>
struct Function<MapKind::kCeil> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return a;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return ceil(a);
  }
};

template <>
struct Function<MapKind::kTrunc> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return a;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return trunc(a);
  }
};

template <>
struct Function<MapKind::kRound> {
  template <Integer T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return a;
  }
  template <Float T>
  static LINALGD_PORTABLE auto Apply(T a) {
    return rint(a);
  }
  template <typename T>
  static LINALGD_PORTABLE Complex<T> Apply(Complex<T> a) {
    return {rint(a.re), rint(a.im)};
  }
};

template <>
struct Function<MapKind::kReal> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return a.re;
  }
};

template <>
struct Function<MapKind::kImag> {
  template <typename T>
  static LINALGD_PORTABLE auto Apply(Complex<T> a) {
    return a.im;
  }
};

template <>
struct Function<MapKind::kConj> {
  template <typename T>
  static LINALGD_PORTABLE Complex<T> Apply(Complex<T> a) {
    return {a.re, -a.im};
  }
};

}  // namespace linalgd::core::functions
