#include "core/array/dtype.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"

namespace linalgd {

absl::StatusOr<DType> DType::Opaque(int64_t size) {
  if (size < 1 || size > kMaxSize) {
    return InvalidArgument("an opaque element has 1 to ", kMaxSize, " bytes, not ", size);
  }
  DType dtype(kOpaque);
  dtype.size_ = static_cast<int>(size);
  return dtype;
}

absl::StatusOr<DType> DType::Parse(std::string_view name) {
  std::vector<const char*> numbers;
  for (const Row& row : table()) {
    if (row.kind == kOpaque) continue;
    if (name == row.name) return DType(row.kind);
    numbers.push_back(row.name);
  }
  const std::string_view prefix = RowOf(kOpaque).name;
  int64_t size = 0;
  if (name.starts_with(prefix) &&
      absl::SimpleAtoi(std::string(name.substr(prefix.size())), &size)) {
    return Opaque(size);
  }
  return InvalidArgument("unknown dtype '", std::string(name), "': expected ",
                         absl::StrJoin(numbers, ", "), " or opaqueN");
}

std::string DType::name() const {
  return is_opaque() ? absl::StrCat(row().name, size_) : row().name;
}

}  // namespace linalgd
