#include "core/ops/reduce.h"

#include "core/array/status_macros.h"

namespace linalgd::core {

absl::StatusOr<Buffer> Reduce(Stream& stream, ReduceKind kind, const View& x,
                              std::optional<int64_t> axis) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, ReduceResult(kind, x.type(), axis));
  if (x.layout.count() == 0) return Buffer::Zeros(stream, type);
  Layout layout = x.layout;
  if (axis) {
    LINALGD_ASSIGN_OR_RETURN(const int reduced, ResolveAxis(*axis, x.shape()));
    layout = layout.Indexed(reduced, 0);
    layout.shape.push_back(x.layout.shape[reduced]);
    layout.strides.push_back(x.layout.strides[reduced]);
  }
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  const int kept_rank = static_cast<int>(type.shape.size());
  LINALGD_RETURN_IF_ERROR(
      stream.reductions().Reduce(kind, x.With(layout), kept_rank, result.view()));
  return result;
}

}  // namespace linalgd::core
