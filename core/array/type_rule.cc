#include "core/array/type_rule.h"

#include <vector>

#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"

namespace linalgd {
namespace {

// "an integer, f32 or f64".
std::string Describe(TypeRule rule) {
  std::vector<std::string> names;
  if (Takes(rule, DType::kI32)) names.emplace_back("an integer");
  for (const DType::Row& row : DType::table()) {
    if (Takes(rule, row.kind) && !DType(row.kind).is_integer()) names.emplace_back(row.name);
  }
  if (names.size() == 1) return names[0];
  return absl::StrCat(absl::StrJoin(names.begin(), names.end() - 1, ", "), " or ", names.back());
}

}  // namespace

absl::StatusOr<DType> ResultDType(TypeRule rule, const char* name, DType dtype) {
  if (!Takes(rule, dtype))
    return InvalidArgument(name, " must be ", Describe(rule), ", not ", dtype.name());
  switch (rule.gives) {
    case TypeRule::kSame:
    case TypeRule::kChosen:
      return dtype;
    case TypeRule::kBool:
      return DType::kBool;
    case TypeRule::kReal:
      return dtype.real();
    case TypeRule::kWidened:
      if (Takes({TypeRule::kInexact}, dtype)) return dtype;
      return dtype.row().category == DType::Category::kUnsigned ? DType::kU64 : DType::kI64;
    case TypeRule::kIndex:
      return DType::kI64;
  }
  std::abort();
}

absl::Status CheckSameDType(const char* first_name, DType first, const char* name, DType dtype) {
  if (dtype == first) return absl::OkStatus();
  return InvalidArgument(name, " must be ", first.name(), " like ", first_name, ", not ",
                         dtype.name(), "; copy it to cast");
}

absl::Status CheckCast(DType from, DType to) {
  if (from == to) return absl::OkStatus();
  if (from.is_opaque() || to.is_opaque())
    return InvalidArgument(from.name(), " does not cast to ", to.name());
  if (from.is_complex() && !to.is_complex() && to != DType::kBool) {
    return InvalidArgument(from.name(), " does not cast to ", to.name(),
                           "; take its real part or its abs");
  }
  return absl::OkStatus();
}

}  // namespace linalgd
