// Casts on the host, and the C++ types that its arithmetic is done in.
#pragma once

#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "core/array/dtype.h"
#include "core/runtime/portable.h"

namespace linalgd::core {

// The element of the same bits in portable.h.
template <typename T>
struct PortableOf {
  using Type = T;
};
template <typename T>
struct PortableOf<std::complex<T>> {
  using Type = functions::Complex<T>;
};

// The type of ComputingDType, for the element type T.
template <typename T>
using Computing = std::conditional_t<
    sizeof(T) >= 4, typename PortableOf<T>::Type,
    std::conditional_t<std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>, float,
                       std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>>>;

// As ElementwisePrimitives::Copy. A complex number that must become real loses its imaginary part.
template <typename To, typename From>
To Cast(From value) {
  using functions::kIsComplex;
  if constexpr (std::is_same_v<From, Bool>) {
    return Cast<To>(value ? 1 : 0);
  } else if constexpr (std::is_same_v<From, Float16> || std::is_same_v<From, BFloat16>) {
    return Cast<To>(static_cast<double>(value));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {static_cast<decltype(To::re)>(value.re), static_cast<decltype(To::re)>(value.im)};
  } else if constexpr (kIsComplex<From>) {
    return std::is_same_v<To, Bool> ? Cast<To>(value.re != 0 || value.im != 0 ? 1 : 0)
                                    : Cast<To>(value.re);
  } else if constexpr (kIsComplex<To>) {
    return {static_cast<decltype(To::re)>(value), 0};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {static_cast<uint8_t>(value != 0)};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): i8 is a number.
  }
}

// As VisitElement, with the complex numbers of portable.h.
template <typename Visitor>
decltype(auto) VisitPortable(DType dtype, Visitor&& visit) {
  return VisitElement(dtype, [&]<typename T>(T) { return visit(typename PortableOf<T>::Type{}); });
}

// Elements that lie `step` elements apart.
template <typename Byte>
struct Line {
  template <typename T>
  auto& at(int64_t i) const {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(
        first)[i * step];
  }

  Byte* first;
  int64_t step;
};

using CastLoop = void (*)(Line<const std::byte> from, Line<std::byte> to, int64_t count);

// For any dtypes but opaque ones.
CastLoop CastLoopFor(DType from, DType to);

}  // namespace linalgd::core
