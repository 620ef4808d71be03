// Applies the type rules of the tables in op_kinds.h.
#pragma once

#include "absl/status/statusor.h"
#include "core/array/dtype.h"
#include "core/array/op_kinds.h"

namespace linalgd {

constexpr bool Takes(TypeRule rule, DType dtype) {
  switch (dtype.row().category) {
    case DType::Category::kTruth:
      return (rule.takes & TypeRule::kBools) != 0;
    case DType::Category::kSigned:
    case DType::Category::kUnsigned:
      return (rule.takes & TypeRule::kIntegers) != 0;
    case DType::Category::kFloat:
      return (rule.takes &
              (dtype.is_wide_float() ? TypeRule::kWideFloats : TypeRule::kSmallFloats)) != 0;
    case DType::Category::kComplex:
      return (rule.takes & TypeRule::kComplexes) != 0;
    case DType::Category::kBytes:
      break;
  }
  return false;
}

// The dtype that `rule` gives for `dtype`, or a refusal of the argument `name`.
absl::StatusOr<DType> ResultDType(TypeRule rule, const char* name, DType dtype);

// Refuses `dtype` of the argument `name` unless it is `first`, that of the argument `first_name`.
absl::Status CheckSameDType(const char* first_name, DType first, const char* name, DType dtype);

// Numbers cast to numbers, but a complex one only to a complex one or a boolean.
absl::Status CheckCast(DType from, DType to);

}  // namespace linalgd
