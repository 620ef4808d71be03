// Brings the operands of a product into the form that BLAS takes.

#include "core/ops/matmul.h"

#include <algorithm>
#include <optional>

#include "core/array/status_macros.h"
#include "core/ops/computing_type.h"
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

// An operand that BLAS cannot take as it lies is copied, in pieces of at most this size.
constexpr int64_t kMostCopiedBytes = 16 << 20;

// Writes products to views [batch..., rows, columns]. The operands have all the batch's axes, of
// extent 1 where they are broadcast.
class Multiplier {
 public:
  // `dtype` is the one that the back end multiplies in.
  Multiplier(Stream& stream, DType dtype) : stream_(stream), dtype_(dtype) {}

  absl::Status Multiply(const View& a, const View& b, const MutableView& c) const {
    const Shape batch = DropLast(c.shape(), 2);
    const bool direct = c.dtype == dtype_ && c.layout.IsContiguous();
    const int64_t a_bytes = CopiedBytes(a, batch);
    const int64_t b_bytes = CopiedBytes(b, batch);
    const int64_t c_bytes = direct ? 0 : ByteCount(dtype_, c.shape());
    const int rows = c.layout.rank() - 2;
    const int64_t most = std::max({a_bytes, b_bytes, c_bytes});
    for (int axis = 0; most > kMostCopiedBytes && axis < rows; ++axis) {
      if (batch[axis] > 1) return InPieces(axis, most, a, b, c);
    }
    if (b_bytes > kMostCopiedBytes && c.shape().back() > 1)
      return InPieces(rows + 1, b_bytes, a, b, c);

    std::optional<Buffer> held_b;
    LINALGD_ASSIGN_OR_RETURN(const View right, Operand(b, batch, held_b));
    if (std::max(a_bytes, c_bytes) > kMostCopiedBytes && c.shape()[rows] > 1) {
      return InPieces(rows, std::max(a_bytes, c_bytes), a, right, c);
    }
    std::optional<Buffer> held_a;
    LINALGD_ASSIGN_OR_RETURN(const View left, Operand(a, batch, held_a));
    const Shape flat = {ElementCount(batch), c.shape()[rows], c.shape().back()};
    const auto into = [&](const MutableView& out) {
      return stream_.products().Matmul(left.With(*AsBlasBatch(left.layout, batch)),
                                       right.With(*AsBlasBatch(right.layout, batch)), out);
    };
    if (direct) return into(c.With(Layout::Contiguous(flat, c.layout.offset)));
    LINALGD_ASSIGN_OR_RETURN(const Buffer product,
                             Buffer::Uninitialized(stream_, {dtype_, c.shape()}));
    LINALGD_RETURN_IF_ERROR(into(product.view(flat)));
    return Copy(stream_, product.view(), c);
  }

 private:
  // The shape of the copy that `x` needs, if any.
  std::optional<Shape> CopiedShape(const View& x, const Shape& batch) const {
    if (x.dtype == dtype_ && AsBlasBatch(x.layout, batch)) return std::nullopt;
    if (AsBlasBatch(Layout::Contiguous(x.shape()), batch)) return x.shape();
    return Concat(batch, {x.shape().end() - 2, x.shape().end()});
  }

  int64_t CopiedBytes(const View& x, const Shape& batch) const {
    const std::optional<Shape> shape = CopiedShape(x, batch);
    return shape ? ByteCount(dtype_, *shape) : 0;
  }

  absl::StatusOr<View> Operand(const View& x, const Shape& batch,
                               std::optional<Buffer>& held) const {
    const std::optional<Shape> shape = CopiedShape(x, batch);
    if (!shape) return x;
    LINALGD_ASSIGN_OR_RETURN(held, Buffer::Uninitialized(stream_, {dtype_, *shape}));
    LINALGD_RETURN_IF_ERROR(Copy(stream_, x, held->view()));
    return held->view();
  }

  // Cuts an axis of `c` so that a copy of `bytes` becomes small enough.
  absl::Status InPieces(int axis, int64_t bytes, const View& a, const View& b,
                        const MutableView& c) const {
    const int64_t extent = c.shape()[axis];
    const int64_t step = std::max<int64_t>(kMostCopiedBytes / (bytes / extent + 1), 1);
    const int rows = c.layout.rank() - 2;
    for (int64_t first = 0; first < extent; first += step) {
      const int64_t count = std::min(step, extent - first);
      const auto piece = [&](const auto& x, bool has_axis) {
        return has_axis && x.shape()[axis] > 1 ? x.With(x.layout.Sliced(axis, first, count)) : x;
      };
      LINALGD_RETURN_IF_ERROR(
          Multiply(piece(a, axis != rows + 1), piece(b, axis != rows), piece(c, true)));
    }
    return absl::OkStatus();
  }

  Stream& stream_;
  const DType dtype_;
};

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

  Layout left = a.layout.rank() == 1 ? a.layout.WithNewAxis(0) : a.layout;
  Layout right = b.layout.rank() == 1 ? b.layout.WithNewAxis(1) : b.layout;
  const Shape batch = DropLast(type.shape, (a.layout.rank() > 1) + (b.layout.rank() > 1));
  while (left.rank() < right.rank()) left = left.WithNewAxis(0);
  while (right.rank() < left.rank()) right = right.WithNewAxis(0);
  const Shape product = Concat(batch, {left.shape[left.rank() - 2], right.shape.back()});
  const DType dtype = a.dtype.real().is_float() ? ComputingDType(a.dtype) : DType::kU64;
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  LINALGD_RETURN_IF_ERROR(
      Multiplier(stream, dtype).Multiply(a.With(left), b.With(right), result.view(product)));
  return result;
}

}  // namespace linalgd::core
