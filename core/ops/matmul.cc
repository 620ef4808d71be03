// Brings the operands of a product into the form that BLAS takes.

#include "core/ops/matmul.h"

#include <algorithm>
#include <optional>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// `matrices` [..., rows, columns], broadcast to `batch` and with one batch axis, if BLAS can take
// them as they lie.
std::optional<Layout> AsBlasBatch(const Layout& matrices, const Shape& batch) {
  const int rank = matrices.rank();
  const Layout outer{matrices.offset, DropLast(matrices.shape, 2), DropLast(matrices.strides, 2)};
  const std::optional<Layout> flat = outer.BroadcastTo(batch)->Reshaped({ElementCount(batch)});
  if (!flat || flat->strides[0] < 0) return std::nullopt;
  Layout result{matrices.offset,
                {flat->shape[0], matrices.shape[rank - 2], matrices.shape[rank - 1]},
                {flat->strides[0], matrices.strides[rank - 2], matrices.strides[rank - 1]}};
  const std::optional<MatrixPitch> form = Pitch(result);
  if (!form) return std::nullopt;
  result.strides[1] = form->column_major ? 1 : form->pitch;
  result.strides[2] = form->column_major ? form->pitch : 1;
  return result;
}

// The same for any `matrices`. A copy, if needed, goes to `held`.
absl::StatusOr<View> BlasOperand(Stream& stream, const View& matrices, const Shape& batch,
                                 std::optional<Buffer>& held) {
  if (std::optional<Layout> layout = AsBlasBatch(matrices.layout, batch)) {
    return matrices.With(*layout);
  }
  Layout source = matrices.layout;
  if (!AsBlasBatch(Layout::Contiguous(source.shape), batch)) {
    const Shape matrix(source.shape.end() - 2, source.shape.end());
    LINALGD_ASSIGN_OR_RETURN(source, source.BroadcastTo(Concat(batch, matrix)));
  }
  LINALGD_ASSIGN_OR_RETURN(held, Clone(stream, matrices.With(source)));
  const View copy = held->view();
  return copy.With(*AsBlasBatch(copy.layout, batch));
}

}  // namespace

std::optional<MatrixPitch> Pitch(const Layout& matrices) {
  for (const bool column_major : {false, true}) {
    const int inner = column_major ? 1 : 2;
    const int outer = 3 - inner;
    const int64_t length = std::max<int64_t>(matrices.shape[inner], 1);
    const int64_t pitch = matrices.shape[outer] > 1 ? matrices.strides[outer] : length;
    if ((length == 1 || matrices.strides[inner] == 1) && pitch >= length &&
        pitch <= kMaxMatrixElements) {
      return MatrixPitch{column_major, pitch};
    }
  }
  return std::nullopt;
}

absl::StatusOr<Buffer> Matmul(Stream& stream, const View& a, const View& b) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, MatmulResult(a.type(), b.type()));
  if (a.layout.count() == 0 || b.layout.count() == 0) return Buffer::Zeros(stream, type);

  const View left = a.layout.rank() == 1 ? a.With(a.layout.WithNewAxis(0)) : a;
  const View right = b.layout.rank() == 1 ? b.With(b.layout.WithNewAxis(1)) : b;
  const Shape batch = DropLast(type.shape, (a.layout.rank() > 1) + (b.layout.rank() > 1));
  std::optional<Buffer> held_a;
  std::optional<Buffer> held_b;
  LINALGD_ASSIGN_OR_RETURN(const View first, BlasOperand(stream, left, batch, held_a));
  LINALGD_ASSIGN_OR_RETURN(const View second, BlasOperand(stream, right, batch, held_b));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  const Shape product = {ElementCount(batch), first.shape()[1], second.shape()[2]};
  LINALGD_RETURN_IF_ERROR(stream.products().Matmul(first, second, result.view(product)));
  return result;
}

}  // namespace linalgd::core
