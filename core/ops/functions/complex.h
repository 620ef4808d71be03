// The elementary functions of complex numbers, with the special values and the signed branch cuts
// of the array API standard. Nothing overflows on the way to a result that does not. The inverse
// functions use Kahan's formulas. c64 goes through these too.
#pragma once

#include "core/runtime/portable.h"

namespace linalgd::core::functions::complex {

using Z = Complex<double>;

inline constexpr double kHalfPi = 1.57079632679489661923;
inline constexpr double kLn2 = 0.693147180559945309417;
inline constexpr double kLn10 = 2.30258509299404568402;
// Beside a number above this, 1 is lost; and its square is still finite.
inline constexpr double kLarge = 1e100;
// exp overflows a little above this.
inline constexpr double kLargestExponent = 709;

template <typename T>
LINALGD_PORTABLE Complex<T> Multiply(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

LINALGD_PORTABLE Z TimesI(Z z) { return {-z.im, z.re}; }
LINALGD_PORTABLE Z OverI(Z z) { return {z.im, -z.re}; }
LINALGD_PORTABLE Z Scaled(Z z, int exponent) {
  return {scalbn(z.re, exponent), scalbn(z.im, exponent)};
}
LINALGD_PORTABLE double LargerPart(Z z) { return fmax(fabs(z.re), fabs(z.im)); }
LINALGD_PORTABLE bool IsFinite(Z z) { return isfinite(z.re) && isfinite(z.im); }
// NaN, for an `x` that is not finite.
LINALGD_PORTABLE double NanOf(double x) { return x * 0; }

// The exponent that brings a finite z near 1, if its square would leave the range; else 0.
LINALGD_PORTABLE int ExcessExponent(Z z) {
  const double size = LargerPart(z);
  return IsFinite(z) && size != 0 && (size > kLarge || size < 1 / kLarge) ? ilogb(size) : 0;
}

LINALGD_PORTABLE_LONG Z Divide(Z a, Z b) {
  if (b.im == 0) return {a.re / (b.re + 0), a.im / (b.re + 0)};
  const int excess_a = ExcessExponent(a);
  const int excess_b = ExcessExponent(b);
  a = Scaled(a, -excess_a);
  b = Scaled(b, -excess_b);
  if (isinf(LargerPart(b)) && IsFinite(a)) {
    const Z direction = {copysign(isinf(b.re) ? 1.0 : 0.0, b.re),
                         -copysign(isinf(b.im) ? 1.0 : 0.0, b.im)};
    const Z turned = Multiply(a, direction);
    return {turned.re * 0, turned.im * 0};
  }
  const Z product = Multiply(a, {b.re, -b.im});
  const double squares = b.re * b.re + b.im * b.im;
  return Scaled({product.re / squares, product.im / squares}, excess_a - excess_b);
}

LINALGD_PORTABLE_LONG Z Sign(Z z) {
  if (z.re == 0 && z.im == 0) return {0, 0};
  if (isnan(z.re) || isnan(z.im)) return {z.re + z.im, z.re + z.im};
  z = Scaled(z, -ExcessExponent(z));
  const double size = hypot(z.re, z.im);
  // One infinite part gives the direction.
  if (isinf(z.re) != isinf(z.im)) {
    return {isinf(z.re) ? copysign(1.0, z.re) : 0, isinf(z.im) ? copysign(1.0, z.im) : 0};
  }
  return {z.re / size, z.im / size};
}

LINALGD_PORTABLE_LONG Z Sqrt(Z z) {
  const auto [x, y] = z;
  if (isinf(y)) return {fabs(y), y};
  if (isinf(x)) return x > 0 ? Z{x, y * 0} : Z{fabs(y * 0), copysign(x, y)};
  if (x == 0 && y == 0) return {0, y};
  const int half = ExcessExponent(z) / 2;
  const Z near = Scaled(z, -2 * half);
  const double larger = scalbn(sqrt((fabs(near.re) + hypot(near.re, near.im)) / 2), half);
  const double smaller = fabs(y) / (2 * larger);
  return x >= 0 ? Z{larger, copysign(smaller, y)} : Z{smaller, copysign(larger, y)};
}

// e^x factor (cos y, sin y), where e^x alone may overflow.
LINALGD_PORTABLE_LONG Z Polar(double x, double y, double factor) {
  const double half = exp(x > kLargestExponent ? x / 2 : x);
  const double rest = x > kLargestExponent ? half : 1;
  return {half * factor * cos(y) * rest, half * factor * sin(y) * rest};
}

LINALGD_PORTABLE_LONG Z Exp(Z z) {
  const auto [x, y] = z;
  if (y == 0) return {exp(x), y};
  if (isinf(x) && !isfinite(y)) return x < 0 ? Z{0, 0} : Z{x, NanOf(y)};
  return Polar(x, y, 1);
}

LINALGD_PORTABLE_LONG Z Expm1(Z z) {
  const auto [x, y] = z;
  if (fabs(x) < 1 && isfinite(y)) {
    const double sine = sin(y / 2);
    return {expm1(x) * cos(y) - 2 * sine * sine + 0, exp(x) * sin(y)};
  }
  const Z power = Exp(z);
  return {power.re - 1, power.im};
}

LINALGD_PORTABLE_LONG Z Log(Z z) {
  const double angle = atan2(z.im, z.re);
  const int excess = ExcessExponent(z);
  z = Scaled(z, -excess);
  const double size = hypot(z.re, z.im);
  if (excess == 0 && size > 0.75 && size < 1.5) {
    const double larger = LargerPart(z);
    const double smaller = fmin(fabs(z.re), fabs(z.im));
    return {log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, angle};
  }
  return {log(size) + excess * kLn2, angle};
}

LINALGD_PORTABLE_LONG Z Log1p(Z z) {
  const auto [x, y] = z;
  if (fabs(x) < 0.5 && fabs(y) < 0.5) return {log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x)};
  return Log({1 + x, y});
}

LINALGD_PORTABLE Z Log2(Z z) {
  z = Log(z);
  return {z.re / kLn2, z.im / kLn2};
}

LINALGD_PORTABLE Z Log10(Z z) {
  z = Log(z);
  return {z.re / kLn10, z.im / kLn10};
}

// A small whole exponent goes by products, which are exact where they can be.
LINALGD_PORTABLE_LONG Z Power(Z a, Z b) {
  if (b.re == 0 && b.im == 0) return {1, 0};
  if (a.re == 0 && a.im == 0 && b.re > 0) return {0, 0};
  if (b.im != 0 || b.re != rint(b.re) || fabs(b.re) > 100 || !IsFinite(a))
    return Exp(Multiply(b, Log(a)));
  const int count = static_cast<int>(fabs(b.re));
  const int excess = a.re == 0 && a.im == 0 ? 0 : ilogb(LargerPart(a));
  const Z base = Scaled(a, -excess);
  Z power = {1, 0};
  for (int bit = 64; bit > 0; bit /= 2) {
    power = Multiply(power, power);
    if ((count & bit) != 0) power = count / bit == 1 ? base : Multiply(power, base);
  }
  return b.re > 0 ? Scaled(power, excess * count) : Scaled(Divide({1, 0}, power), -excess * count);
}

LINALGD_PORTABLE_LONG Z Sinh(Z z) {
  const auto [x, y] = z;
  if (y == 0) return {sinh(x), y};
  if (!isfinite(y) && (x == 0 || isinf(x))) return {x, NanOf(y)};
  if (!(fabs(x) > kLargestExponent)) return {sinh(x) * cos(y), cosh(x) * sin(y)};
  const Z far = Polar(fabs(x), y, 0.5);
  return {x < 0 ? -far.re : far.re, far.im};
}

LINALGD_PORTABLE_LONG Z Cosh(Z z) {
  const auto [x, y] = z;
  if (y == 0) return {cosh(x), copysign(0.0, x) * y};
  if (!isfinite(y) && x == 0) return {NanOf(y), 0};
  if (!isfinite(y) && isinf(x)) return {fabs(x), NanOf(y)};
  if (!(fabs(x) > kLargestExponent)) return {cosh(x) * cos(y), sinh(x) * sin(y)};
  const Z far = Polar(fabs(x), y, 0.5);
  return {far.re, x < 0 ? -far.im : far.im};
}

LINALGD_PORTABLE_LONG Z Tanh(Z z) {
  const auto [x, y] = z;
  if (y == 0) return {tanh(x), y};
  if (isinf(x)) return {copysign(1.0, x), copysign(0.0, y)};
  if (!isfinite(y)) return {x == 0 ? x : NanOf(y), NanOf(y)};
  if (fabs(x) > 22) return {copysign(1.0, x), 4 * sin(y) * cos(y) * exp(-2 * fabs(x))};
  const double t = tan(y);
  const double s = sinh(x);
  const double secant2 = 1 + t * t;
  const double below = 1 + secant2 * s * s;
  return {secant2 * sqrt(1 + s * s) * s / below, t / below};
}

LINALGD_PORTABLE Z Sin(Z z) { return OverI(Sinh(TimesI(z))); }
LINALGD_PORTABLE Z Cos(Z z) { return Cosh(TimesI(z)); }
LINALGD_PORTABLE Z Tan(Z z) { return OverI(Tanh(TimesI(z))); }

LINALGD_PORTABLE_LONG Z Asinh(Z z) {
  const auto [x, y] = z;
  if (isnan(x) && y == 0) return z;
  if (LargerPart(z) > kLarge) {
    const Z far = Log({fabs(x), fabs(y)});
    return {copysign(far.re + kLn2, x), copysign(far.im, y)};
  }
  const Z minus = Sqrt({1 - y, -x});
  const Z plus = Sqrt({1 + y, x});
  return {asinh(minus.re * plus.im - minus.im * plus.re),
          atan2(y, minus.re * plus.re - minus.im * plus.im)};
}

LINALGD_PORTABLE_LONG Z Acos(Z z) {
  const auto [x, y] = z;
  if (x == 0 && isnan(y)) return {kHalfPi, y};
  if (LargerPart(z) > kLarge) {
    const Z far = Log(z);
    return {fabs(far.im), -copysign(far.re + kLn2, y)};
  }
  const Z minus = Sqrt({1 - x, -y});
  const Z plus = Sqrt({1 + x, y});
  return {2 * atan2(minus.re, plus.re), asinh(plus.re * minus.im - plus.im * minus.re)};
}

LINALGD_PORTABLE Z Acosh(Z z) {
  const Z angle = Acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

LINALGD_PORTABLE_LONG Z Atanh(Z z) {
  const auto [x, y] = z;
  if (x == 0 && isnan(y)) return z;
  if (LargerPart(z) > kLarge) {
    const double size = hypot(x / 2, y / 2);
    const double real = isinf(size) ? 0 : x / size / size / 4;
    return {copysign(real, x), isnan(y) ? y : isnan(real) ? real : copysign(kHalfPi, y)};
  }
  const double size = fabs(x);
  const double real = size == 1 && fabs(y) < 1
                          ? (log(hypot(2.0, y)) - log(fabs(y))) / 2
                          : log1p(4 * size / ((1 - size) * (1 - size) + y * y)) / 4;
  return {copysign(real, x), atan2(2 * y, (1 - size) * (1 + size) - y * y) / 2};
}

LINALGD_PORTABLE Z Asin(Z z) { return OverI(Asinh(TimesI(z))); }
LINALGD_PORTABLE Z Atan(Z z) { return OverI(Atanh(TimesI(z))); }

template <typename T>
LINALGD_PORTABLE Z Widened(Complex<T> z) {
  return {z.re, z.im};
}

template <typename T>
LINALGD_PORTABLE Complex<T> Narrowed(Z z) {
  return {static_cast<T>(z.re), static_cast<T>(z.im)};
}

}  // namespace linalgd::core::functions::complex
