#pragma once

#include "core/array/dtype.h"

namespace linalgd::core {

// The dtype in which arithmetic on `dtype` is done: one of 32 bits or more. The result is then
// rounded or wrapped.
constexpr DType ComputingDType(DType dtype) {
  if (dtype.size() >= 4) return dtype;
  if (dtype.is_float()) return DType::kF32;
  return dtype.row().category == DType::Category::kSigned ? DType::kI32 : DType::kU32;
}

}  // namespace linalgd::core
