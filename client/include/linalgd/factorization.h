#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/array/op_kinds.h"
#include "core/array/op_rules.h"
#include "linalgd/array.h"

namespace linalgd {

// Owns a factorization of a matrix or a batch on the server. Immutable and move-only.
//
// Solve, Extract and Logdet fail with FAILED_PRECONDITION if a matrix did not factorize, or with
// `allow_failed` give NaN for it. A singular LU or QR still extracts, and has a Logdet and an
// Rcond.
class Factorization {
 public:
  struct SignAndLog {
    Array sign;
    Array log;
  };

  Method method() const { return type_.method; }
  // Those of the factorized array.
  DType dtype() const { return type_.input.dtype; }
  const Shape& shape() const { return type_.input.shape; }

  // Waits. Per matrix: 0, the step that failed (from 1), or -1 for numbers that are not finite.
  // 0 does not prove that a matrix is well conditioned: Rcond tells that.
  absl::StatusOr<std::vector<int32_t>> Info() const;

  // `b` is [..., m] or [..., m, k] in this dtype. After QR of a tall matrix this is least squares.
  // After eigh or SVD it is the least-squares solution of least norm, for any shape and rank.
  absl::StatusOr<Array> Solve(const ArrayView& b, const SolveOptions& options = {}) const;
  absl::StatusOr<Array> Extract(Part part, bool allow_failed = false) const;
  // Per matrix, the sign of the determinant and the logarithm of its size. For LU, Cholesky and
  // triangles. The logarithm is real.
  absl::StatusOr<SignAndLog> Logdet(bool allow_failed = false) const;
  // Per matrix, an estimate of the reciprocal condition number in the 1-norm (of R, for QR).
  // After eigh or SVD it is the exact one in the 2-norm.
  absl::StatusOr<Array> Rcond() const;

  // From the Cholesky of A, that of A + v v^H or A - v v^H, in O(k n^2). `v` is [n] or [..., n, k],
  // or with `vectors` [..., n]. A matrix that had failed, or that loses definiteness, is a failed
  // one of the result: see Info.
  absl::StatusOr<Factorization> Update(const ArrayView& v, std::optional<bool> vectors = {}) const;
  absl::StatusOr<Factorization> Downdate(const ArrayView& v,
                                         std::optional<bool> vectors = {}) const;
  // Likewise that of [[A, columns], [columns^H, corner]], for [..., n, k] and [..., k, k].
  absl::StatusOr<Factorization> Append(const ArrayView& columns, const ArrayView& corner) const;

 private:
  friend struct internal::Access;

  Factorization() = default;

  absl::StatusOr<Factorization> Change(const ArrayView& v, const UpdateOptions& options) const;

  std::shared_ptr<internal::Pipeline> pipeline_;
  uint64_t handle_ = 0;
  FactorizationType type_;
  internal::Owner owner_;
};

}  // namespace linalgd
