#include "core/array/dtype.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"

namespace linalgd {
namespace {

constexpr const char* kNumberNames[] = {"f16", "bf16", "f32", "f64", "i8",  "i16",
                                        "i32", "i64",  "u8",  "u16", "u32", "u64"};
constexpr std::string_view kOpaquePrefix = "opaque";

}  // namespace

absl::StatusOr<DType> DType::Opaque(int64_t size) {
  if (size < 1 || size > kMaxSize) {
    return InvalidArgument("an opaque element has 1 to ", kMaxSize, " bytes, not ", size);
  }
  DType dtype(kOpaque);
  dtype.size_ = static_cast<int>(size);
  return dtype;
}

absl::StatusOr<DType> DType::Parse(std::string_view name) {
  for (int kind = 0; kind < kOpaque; ++kind) {
    if (name == kNumberNames[kind]) return DType(static_cast<Kind>(kind));
  }
  int64_t size = 0;
  if (name.starts_with(kOpaquePrefix) &&
      absl::SimpleAtoi(std::string(name.substr(kOpaquePrefix.size())), &size)) {
    return Opaque(size);
  }
  return InvalidArgument("unknown dtype '", std::string(name), "': expected ",
                         absl::StrJoin(kNumberNames, ", "), " or opaqueN");
}

std::string DType::name() const {
  return is_opaque() ? absl::StrCat(std::string(kOpaquePrefix), size_) : kNumberNames[kind_];
}

}  // namespace linalgd
