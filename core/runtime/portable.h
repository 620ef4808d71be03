// What code needs that the host's compiler, nvcc and NVRTC all compile. The last has no system
// headers.
#pragma once

#ifdef __CUDACC_RTC__
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
namespace std {
enum class byte : unsigned char {};
}
#else
#include <cmath>
#include <cstddef>
#include <cstdint>
#endif

// A GPU calls a long function, where a copy for each element would take seconds to compile.
#ifdef __CUDACC__
#define LINALGD_PORTABLE __device__ inline
#define LINALGD_PORTABLE_LONG __device__ __noinline__ inline
#else
#define LINALGD_PORTABLE inline
#define LINALGD_PORTABLE_LONG inline
#endif

namespace linalgd::core::functions {

#ifndef __CUDACC__
using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::ceil,
    std::copysign, std::cos, std::cosh, std::erf, std::exp, std::expm1, std::fabs, std::floor,
    std::fmax, std::fmin, std::fmod, std::hypot, std::ilogb, std::isfinite, std::isinf, std::isnan,
    std::log, std::log10, std::log1p, std::log2, std::nextafter, std::pow, std::rint, std::scalbn,
    std::signbit, std::sin, std::sinh, std::sqrt, std::tan, std::tanh, std::trunc;

// The standard one writes a global variable.
template <typename T>
T lgamma(T x) {
  int sign = 0;
  return static_cast<T>(lgamma_r(x, &sign));
}
#endif

template <typename T>
struct alignas(2 * sizeof(T)) Complex {
  T re;
  T im;
};

template <typename T>
inline constexpr bool kIsFloat = false;
template <>
inline constexpr bool kIsFloat<float> = true;
template <>
inline constexpr bool kIsFloat<double> = true;

template <typename T>
inline constexpr bool kIsComplex = false;
template <typename T>
inline constexpr bool kIsComplex<Complex<T>> = true;

// Arithmetic is done in 32- and 64-bit integers, float, double and their complex numbers.
template <typename T>
concept Integer = !kIsFloat<T> && !kIsComplex<T>;
template <typename T>
concept Float = kIsFloat<T>;

}  // namespace linalgd::core::functions
