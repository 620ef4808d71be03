#pragma once

#include "core/array/map_kind.h"
#include "core/ops/functions/complex.h"
#include "core/runtime/portable.h"

namespace linalgd::core::functions {

// Has `Apply` for the types of portable.h that the function's row takes. A boolean comes as the
// uint32_t 0 or 1, and any result that is not 0 is true.
template <MapKind kKind>
struct Function;

// The unsigned integer of the size of T, whose arithmetic wraps.
template <Integer T>
LINALGD_PORTABLE auto Bits(T x) {
  if constexpr (sizeof(T) == 4) {
    return static_cast<uint32_t>(x);
  } else {
    return static_cast<uint64_t>(x);
  }
}

template <Integer T>
LINALGD_PORTABLE bool IsNegative(T x) {
  if constexpr (static_cast<T>(-1) < 0)
    return x < 0;
  else
    return false;
}

}  // namespace linalgd::core::functions
