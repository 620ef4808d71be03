#include "core/linalg/factors.h"

#include "core/array/status_macros.h"
#include "core/linalg/algorithm.h"
#include "core/runtime/bridge.h"

namespace linalgd::core {
namespace {

FactorArrays ArraysOf(const Factors& factors) {
  FactorArrays arrays = AlgorithmOf(factors.method).Arrays(factors);
  arrays.push_back({"info", &Factors::info, {DType::kI32, {factors.count}}});
  return arrays;
}

}  // namespace

absl::Status Factors::Allocate(Stream& stream) {
  for (const FactorArray& array : ArraysOf(*this)) {
    if ((this->*array.memory).size() > 0) continue;
    LINALGD_ASSIGN_OR_RETURN(this->*array.memory,
                             stream.Allocate(ByteCount(array.type.dtype, array.type.shape)));
  }
  return absl::OkStatus();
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
