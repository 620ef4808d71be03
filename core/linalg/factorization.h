#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "core/array/op_rules.h"
#include "core/linalg/algorithm.h"
#include "core/linalg/factors.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// The factorization of a matrix or a batch. Immutable and thread-safe. Once the stream that
// computed it has been synchronized, any stream of the device may use it.
//
// A matrix that fails is data, not an error: Info() tells which did. The other calls refuse a
// factorization with failures (FAILED_PRECONDITION), or with `allow_failed` give NaN for those
// matrices. A singular LU or QR still extracts, has a Logdet of (0, -inf) and an Rcond of 0.
class Factorization {
 public:
  // Queues the work and does not wait for it. Leaves `a` alone.
  static absl::StatusOr<std::unique_ptr<Factorization>> Compute(
      Stream& stream, Method method, const View& a, const FactorizeOptions& options = {});

  // From factors of `type` that the back end did not compute: see LinalgPrimitives::Adopt. They are
  // trusted, permutations included.
  static absl::StatusOr<std::unique_ptr<Factorization>> Adopt(Stream& stream,
                                                              FactorizationType type,
                                                              Factors factors);

  // Has a type and no factors, for checking requests ahead of time. Only type() and the type of
  // Info() may be used.
  static std::unique_ptr<Factorization> Placeholder(const FactorizationType& type) {
    return std::unique_ptr<Factorization>(new Factorization(type, {type.method, type.input.dtype}));
  }

  // The same factorization on another device.
  absl::StatusOr<std::unique_ptr<Factorization>> CopyOver(const Bridge& bridge) const;

  const FactorizationType& type() const { return type_; }
  const Factors& factors() const { return factors_; }

  // i32, one per matrix; see Factors::info.
  View Info() const;

  absl::StatusOr<Buffer> Solve(Stream& stream, const View& b,
                               const SolveOptions& options = {}) const;
  absl::StatusOr<Buffer> Extract(Stream& stream, Part part, bool allow_failed = false) const;
  // [2, batch...]: the sign of each determinant, then the logarithm of its size.
  absl::StatusOr<Buffer> Logdet(Stream& stream, bool allow_failed = false) const;
  // The reciprocal condition number in the 1-norm, of A or for QR of R: exact for small matrices
  // and an estimate from above for large ones. NaN for a failed matrix that is not a singular LU or
  // QR. After eigh or SVD it is in the 2-norm.
  absl::StatusOr<Buffer> Rcond(Stream& stream) const;

  // Of a Cholesky of A: that of A + v v^H or A - v v^H, and that of [[A, columns], [columns^H,
  // corner]]. They do not wait. A matrix that had failed keeps its `info`.
  absl::StatusOr<std::unique_ptr<Factorization>> Update(Stream& stream, const View& v,
                                                        const UpdateOptions& options = {}) const;
  absl::StatusOr<std::unique_ptr<Factorization>> Append(Stream& stream, const View& columns,
                                                        const View& corner) const;

 private:
  // Whether an operation accepts singular factors.
  enum class Singular { kRefused, kAccepted };
  using SlabVisitor = std::function<absl::Status(int64_t first, absl::Span<const int32_t> info)>;

  Factorization(FactorizationType type, Factors factors)
      : type_(std::move(type)), factors_(std::move(factors)) {}

  const Algorithm& algorithm() const { return AlgorithmOf(type_.method); }

  bool IsUnusable(int32_t info, Singular singular) const {
    return info < 0 ||
           (info > 0 && (singular == Singular::kRefused || !algorithm().FactorizesSingular()));
  }
  // Visits the batch with its `info`, in pieces that keep the host's share of the work small.
  absl::Status ForEachSlab(Stream& stream, int64_t elements_per_matrix,
                           const SlabVisitor& visit) const;
  // Whether any matrix is unusable, which is refused unless `allow_failed`. Waits for the
  // factorization, except when an earlier call has found no failure.
  absl::StatusOr<bool> CheckFailures(Stream& stream, Singular singular, bool allow_failed) const;
  // Turns the unusable matrices' share of x [count, ...] into NaN.
  absl::Status SetFailedToNan(Stream& stream, Singular singular, const MutableView& x) const;

  // Solves from contiguous b [count, equations, k] into x [count, unknowns, k], failures or not.
  absl::Status SolveColumns(Stream& stream, const SolveOptions& options, const View& b,
                            const MutableView& x) const;

  const FactorizationType type_;
  const Factors factors_;
  mutable std::atomic<bool> none_failed_ = false;
};

}  // namespace linalgd::core
