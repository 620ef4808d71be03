#include "core/linalg/factors.h"

#include <utility>

#include "core/array/status_macros.h"
#include "core/linalg/algorithm.h"
#include "core/ops/elementwise.h"
#include "core/runtime/bridge.h"

namespace linalgd::core {

FactorArrays ArraysOf(const Factors& factors) {
  FactorArrays arrays = AlgorithmOf(factors.method).Arrays(factors);
  arrays.push_back({"info", &Factors::info, {DType::kI32, {factors.count}}});
  return arrays;
}

Factors Factors::For(const FactorizationType& type) {
  Factors factors{type.method, type.input.dtype, ElementCount(type.batch()), type.rows(),
                  type.columns()};
  factors.values_only = type.values_only;
  factors.tolerance = DefaultTolerance(type);
  return factors;
}

absl::Status Factors::Allocate(Stream& stream) {
  for (const FactorArray& array : ArraysOf(*this)) {
    if ((this->*array.memory).size() > 0) continue;
    LINALGD_ASSIGN_OR_RETURN(this->*array.memory,
                             stream.Allocate(ByteCount(array.type.dtype, array.type.shape)));
  }
  return absl::OkStatus();
}

absl::Status Factors::Reorder(Stream& stream, bool to_column_major) {
  if (column_major == to_column_major) return absl::OkStatus();
  const View before = packed_view();
  LINALGD_ASSIGN_OR_RETURN(Memory other, stream.Allocate(packed.size()));
  std::swap(packed, other);
  column_major = to_column_major;
  return Copy(stream, before, packed_view());
}

absl::StatusOr<Factors> Factors::CopyOver(const Bridge& bridge) const {
  Factors copy{method, dtype, count, rows, columns};
  copy.column_major = column_major;
  copy.values_only = values_only;
  copy.tolerance = tolerance;
  for (const FactorArray& array : ArraysOf(*this)) {
    LINALGD_ASSIGN_OR_RETURN(copy.*array.memory, bridge.Copy(this->*array.memory));
  }
  if (extra) {
    LINALGD_ASSIGN_OR_RETURN(copy.extra, extra->CopyOver(bridge));
  }
  return copy;
}

}  // namespace linalgd::core
