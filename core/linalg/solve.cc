// Solving with a factorization.

#include <optional>

#include "core/array/status_macros.h"
#include "core/linalg/factorization.h"
#include "core/ops/array_ops.h"

namespace linalgd::core {
namespace {

// An order for the axes of a right-hand side [batch..., row, sides...]: first those along which the
// factorization varies, then the row, then the rest. The rest become columns, so a factorization
// that is broadcast is never copied.
Shape ColumnOrder(const Shape& factor_batch, int batch_rank, int rank) {
  Shape own;
  Shape shared;
  for (int axis = 0; axis < batch_rank; ++axis) {
    const int64_t factor_axis = axis - (batch_rank - std::ssize(factor_batch));
    (factor_axis >= 0 && factor_batch[factor_axis] > 1 ? own : shared).push_back(axis);
  }
  own.push_back(batch_rank);
  if (rank > batch_rank + 1) shared.push_back(rank - 1);
  return Concat(own, shared);
}

}  // namespace

absl::StatusOr<Buffer> Factorization::Solve(Stream& stream, const View& b,
                                            const SolveOptions& options) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, SolveResult(type_, b.type(), options));
  LINALGD_ASSIGN_OR_RETURN(const bool poison,
                           CheckFailures(stream, Singular::kFails, options.allow_failed));
  if (ElementCount(type.shape) == 0 || b.layout.count() == 0) return Buffer::Zeros(stream, type);

  const int rank = static_cast<int>(type.shape.size());
  const int matrix_axes = HoldsVectors(b.type(), options) ? 1 : 2;
  const int batch_rank = rank - matrix_axes;
  const int64_t unknowns = type.shape[batch_rank];
  const int64_t equations = b.shape()[b.layout.rank() - matrix_axes];
  const int64_t columns = ElementCount(type.shape) / unknowns / factors_.count;
  const Shape order = ColumnOrder(type_.batch(), batch_rank, rank);

  Shape b_shape = type.shape;
  b_shape[batch_rank] = equations;
  LINALGD_ASSIGN_OR_RETURN(const Layout broadcast, b.layout.BroadcastTo(b_shape));
  View sides = b.With(broadcast.Permuted(order));
  std::optional<Buffer> packed_b;
  if (!sides.layout.IsContiguous()) {
    LINALGD_ASSIGN_OR_RETURN(packed_b, Clone(stream, sides));
    sides = packed_b->view();
  }
  sides.layout = Layout::Contiguous({factors_.count, equations, columns}, sides.layout.offset);

  LINALGD_ASSIGN_OR_RETURN(Buffer solution, Buffer::Uninitialized(stream, type));
  const MutableView x = solution.view({factors_.count, unknowns, columns});
  LINALGD_RETURN_IF_ERROR(SolveColumns(stream, options, sides, x));
  if (poison) LINALGD_RETURN_IF_ERROR(Poison(stream, Singular::kFails, x));

  const Layout reordered = Layout::Contiguous(type.shape).Permuted(order);
  if (reordered.IsContiguous()) return solution;
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  LINALGD_RETURN_IF_ERROR(
      stream.Copy(solution.view(reordered.shape), result.view().With(reordered)));
  return result;
}

absl::Status Factorization::SolveColumns(Stream& stream, const SolveOptions& options, const View& b,
                                         const MutableView& x) const {
  const bool transpose = options.transpose;
  const auto substitute = [&](Part part, bool transposed, const MutableView& y) {
    const Triangle triangle = TriangleOf(part);
    return stream.TriangularSolve(transposed ? triangle.Transposed() : triangle, y);
  };
  const auto top = [&](const MutableView& y) {
    return y.With(y.layout.Sliced(1, 0, factors_.columns));
  };

  if (options.factor) {
    LINALGD_RETURN_IF_ERROR(stream.Copy(b, x));
    return substitute(*options.factor, transpose, x);
  }
  LINALGD_ASSIGN_OR_RETURN(const bool fused, stream.FusedSolve(factors_, transpose, b, x));
  if (fused) return absl::OkStatus();

  if (type_.method == Method::kQr && transpose) {
    LINALGD_RETURN_IF_ERROR(Fill(stream, x, 0));
    LINALGD_RETURN_IF_ERROR(stream.Copy(b, top(x)));
    LINALGD_RETURN_IF_ERROR(substitute(Part::kR, true, top(x)));
    return stream.ApplyQ(factors_, false, x);
  }
  if (type_.method == Method::kQr) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer work, Clone(stream, b));
    LINALGD_RETURN_IF_ERROR(stream.ApplyQ(factors_, true, work.view()));
    LINALGD_RETURN_IF_ERROR(stream.Copy(top(work.view()), x));
    return substitute(Part::kR, false, x);
  }

  if (type_.method == Method::kCholesky) {
    LINALGD_RETURN_IF_ERROR(stream.Copy(b, x));
    LINALGD_RETURN_IF_ERROR(substitute(Part::kL, false, x));
    return substitute(Part::kL, true, x);
  }
  if (!transpose) {
    LINALGD_RETURN_IF_ERROR(stream.Permute(factors_, false, b, x));
    LINALGD_RETURN_IF_ERROR(substitute(Part::kL, false, x));
    return substitute(Part::kU, false, x);
  }
  LINALGD_ASSIGN_OR_RETURN(const Buffer work, Clone(stream, b));
  LINALGD_RETURN_IF_ERROR(substitute(Part::kU, true, work.view()));
  LINALGD_RETURN_IF_ERROR(substitute(Part::kL, true, work.view()));
  return stream.Permute(factors_, true, work.view(), x);
}

}  // namespace linalgd::core
