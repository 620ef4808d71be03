#pragma once

#include <cstddef>
#include <cstdint>

#include "core/array/op_kinds.h"
#include "core/cpu/cast.h"
#include "core/ops/computing_type.h"

namespace linalgd::core {

// Takes three lines of the operands' ComputingDTypes, of which it reads as many as it needs.
using FunctionLoop = void (*)(const Line<const std::byte>* in, Line<std::byte> out, int64_t count);

// For a `dtype` that the function takes.
FunctionLoop FunctionLoopFor(MapKind kind, DType dtype);

// What that loop writes, for a result of `dtype`.
constexpr DType ComputedDType(MapKind kind, DType dtype) {
  return RowOf(kind).rule.gives == TypeRule::kBool ? dtype : ComputingDType(dtype);
}

}  // namespace linalgd::core
