// The elements of a factorization as kernels and the vendor's routines take them.
#pragma once

#include <cuComplex.h>

#include <type_traits>

#include "core/array/dtype.h"

namespace linalgd::core {

template <typename T>
inline constexpr bool kHasParts = !std::is_floating_point_v<T>;

template <typename T>
using RealOf =
    std::conditional_t<std::is_same_v<T, float> || std::is_same_v<T, cuComplex>, float, double>;

// Calls `visit(T{})` with float, double, cuComplex or cuDoubleComplex.
template <typename Visitor>
auto VisitVendorType(DType dtype, Visitor&& visit) {
  if (dtype == DType::kC64) return visit(cuComplex{});
  if (dtype == DType::kC128) return visit(cuDoubleComplex{});
  return VisitReal(dtype, visit);
}

}  // namespace linalgd::core
