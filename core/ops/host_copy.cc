#include "core/ops/host_copy.h"

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {

absl::Status ToHost(Stream& stream, const View& x, absl::Span<std::byte> destination) {
  if (destination.empty()) return stream.Synchronize();
  if (x.layout.IsContiguous()) return stream.Download(x.data(), destination);
  LINALGD_ASSIGN_OR_RETURN(const Buffer packed, Clone(stream, x));
  return stream.Download(packed.view().data(), destination);
}

absl::StatusOr<HostArray> ToHost(Stream& stream, const View& x) {
  LINALGD_ASSIGN_OR_RETURN(HostArray result, HostArray::Zeros(x.dtype, x.shape()));
  LINALGD_RETURN_IF_ERROR(ToHost(stream, x, result.bytes()));
  return result;
}

absl::StatusOr<Buffer> FromDoubles(Stream& stream, const ArrayType& type,
                                   absl::Span<const double> values) {
  const absl::Span bytes(reinterpret_cast<const std::byte*>(values.data()),
                         values.size() * sizeof(double));
  LINALGD_ASSIGN_OR_RETURN(Buffer wide, Buffer::FromHost(stream, {DType::kF64, type.shape}, bytes));
  if (type.dtype == DType::kF64) return wide;
  return Clone(stream, wide.view(), type.dtype);
}

}  // namespace linalgd::core
