#pragma once

#include "absl/status/statusor.h"
#include "core/linalg/factors.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// What a back end supplies for factorizations.
class LinalgPrimitives {
 public:
  virtual ~LinalgPrimitives() = default;

  // Factorizes `a` [count, rows, columns], which has any strides, into `factors`, whose sizes are
  // set and whose memory is allocated. Cholesky reads the lower triangle only. `tolerance` is QR's.
  virtual absl::Status Factor(const View& a, double tolerance, Factors& factors) = 0;

  // Writes `triangle` to contiguous `out` of the same shape, with zeros in the other triangle.
  virtual absl::Status CopyTriangle(const Triangle& triangle, const MutableView& out) = 0;

  // x = triangle^-1 x, for a square triangle and x [count, n, k] with strides [any, k, 1].
  virtual absl::Status TriangularSolve(const Triangle& triangle, const MutableView& x) = 0;

  // Row i of `out` is row P[i] of `in`, or with `inverse` row P[i] of `out` is row i of `in`.
  // Both are contiguous [count, rows, k].
  virtual absl::Status Permute(const Factors& lu, bool inverse, const View& in,
                               const MutableView& out) = 0;

  // x = Q x or Q^T x, with the full Q, for contiguous x [count, rows, k].
  virtual absl::Status ApplyQ(const Factors& qr, bool transpose, const MutableView& x) = 0;

  // May do a whole Algorithm::Solve, and then returns true. After false the solve is put together
  // from the primitives above.
  virtual absl::StatusOr<bool> FusedSolve(const Factors& /*factors*/, bool /*transpose*/,
                                          const View& /*b*/, const MutableView& /*x*/) {
    return false;
  }
};

}  // namespace linalgd::core
