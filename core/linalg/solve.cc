// Solving with a factorization.

#include <optional>

#include "core/array/status_macros.h"
#include "core/linalg/complex.h"
#include "core/linalg/factorization.h"
#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"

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
                                            const SolveOptions& options,
                                            DeferredChecks* checks) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, SolveResult(type_, b.type(), options));
  LINALGD_ASSIGN_OR_RETURN(const bool any_failed,
                           CheckFailures(stream, Singular::kRefused, options.allow_failed, checks));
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
  if (any_failed) {
    LINALGD_RETURN_IF_ERROR(SetFailedToNan(stream, Singular::kRefused, x, checks == nullptr));
  }

  const Layout reordered = Layout::Contiguous(type.shape).Permuted(order);
  if (reordered.IsContiguous()) return solution;
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  LINALGD_RETURN_IF_ERROR(
      stream.elementwise().Copy(solution.view(reordered.shape), result.view().With(reordered)));
  return result;
}

absl::Status Factorization::SolveColumns(Stream& stream, const SolveOptions& options, const View& b,
                                         const MutableView& x) const {
  if (options.transpose && b.dtype.is_complex()) {
    // A^T x = b is A^H conj(x) = conj(b).
    LINALGD_ASSIGN_OR_RETURN(const Buffer mirrored, Map(stream, MapKind::kConj, b));
    LINALGD_RETURN_IF_ERROR(
        SolveColumns(stream, {.factor = options.factor, .adjoint = true}, mirrored.view(), x));
    return Conjugate(stream, x);
  }
  const bool adjoint = options.transpose || options.adjoint;
  if (options.factor) {
    const Triangle triangle = algorithm().TriangleOf(factors_, *options.factor);
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(b, x));
    return TriangularSolve(stream, adjoint ? triangle.Adjoint() : triangle, x);
  }
  LINALGD_ASSIGN_OR_RETURN(const bool fused, stream.linalg().FusedSolve(factors_, adjoint, b, x));
  return fused ? absl::OkStatus() : algorithm().Solve(stream, factors_, adjoint, b, x);
}

}  // namespace linalgd::core
