#pragma once

#include "absl/status/statusor.h"
#include "core/linalg/factors.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// What a back end supplies for factorizations. Factor, Adopt, CopyTriangle and TriangularSolve take
// complex numbers too. The rest get real ones only, and the fused ones decline the others.
class LinalgPrimitives {
 public:
  virtual ~LinalgPrimitives() = default;

  // Factorizes `a` [count, rows, columns], which has any strides, into `factors`, whose sizes are
  // set and whose memory is allocated. Cholesky and eigh read the lower triangle only, and of its
  // diagonal the real parts. An SVD is of square matrices. Lower and upper never come here.
  virtual absl::Status Factor(const View& a, Factors& factors) = 0;

  // Takes over factors that it did not compute: all of the method's arrays are filled in, `packed`
  // is in either order, and there is no `extra`. May change that order, and adds what speeds up its
  // solves.
  virtual absl::Status Adopt(Factors& /*factors*/) { return absl::OkStatus(); }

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

  // Divides row i of each matrix of contiguous x [count, steps, k] by value i. A row whose value is
  // zero by the tolerance becomes zero.
  virtual absl::Status DivideByValues(const Factors& spectral, const MutableView& x) = 0;

  // Writes contiguous `out` [2, count]: the sign and the logarithm of the size of the product of
  // the diagonal of `packed`, to the power 1 or 2. The sign includes that of any permutation.
  virtual absl::Status Logdet(const Factors& factors, int power, const MutableView& out) = 0;

  // May do all of Factorization::Rcond, into contiguous `out` [count], and then returns true.
  virtual absl::StatusOr<bool> FusedRcond(const Factors& /*factors*/, const MutableView& /*out*/) {
    return false;
  }

  // May do a whole Algorithm::Solve, and then returns true. After false the solve is put together
  // from the primitives above.
  virtual absl::StatusOr<bool> FusedSolve(const Factors& /*factors*/, bool /*transpose*/,
                                          const View& /*b*/, const MutableView& /*x*/) {
    return false;
  }
};

}  // namespace linalgd::core
