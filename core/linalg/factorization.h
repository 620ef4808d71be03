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

class DeferredChecks;

// The factorization of a matrix or a batch. Immutable and thread-safe. Once the stream that
// computed it has been synchronized, any stream of the device may use it.
//
// A matrix that fails is data, not an error: Info() tells which did. The other calls refuse a
// factorization with failures (FAILED_PRECONDITION), or with `allow_failed` give NaN for those
// matrices. A singular LU or QR still extracts, has a Logdet of (0, -inf) and an Rcond of 0.
// To learn of failures they wait, unless they can leave that to `checks`.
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
  // Unlike an address, never reused.
  uint64_t id() const { return id_; }

  // i32, one per matrix; see Factors::info.
  View Info() const;
  // Waits to learn whether a matrix has failed. If none has, no later call needs to check.
  absl::Status LookForFailures(Stream& stream) const {
    return CheckFailures(stream, Singular::kAccepted, true).status();
  }

  absl::StatusOr<Buffer> Solve(Stream& stream, const View& b, const SolveOptions& options = {},
                               DeferredChecks* checks = nullptr) const;
  absl::StatusOr<Buffer> Extract(Stream& stream, Part part, bool allow_failed = false,
                                 DeferredChecks* checks = nullptr) const;
  // [2, batch...]: the sign of each determinant, then the logarithm of its size.
  absl::StatusOr<Buffer> Logdet(Stream& stream, bool allow_failed = false,
                                DeferredChecks* checks = nullptr) const;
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

  Factorization(FactorizationType type, Factors factors);

  const Algorithm& algorithm() const { return AlgorithmOf(type_.method); }

  // A matrix is usable if its `info` is from 0 to this.
  int32_t HighestUsableInfo(Singular singular) const;
  bool IsUnusable(int32_t info, Singular singular) const {
    return info < 0 || info > HighestUsableInfo(singular);
  }
  // Visits the batch with its `info`, in pieces that keep the host's share of the work small.
  absl::Status ForEachSlab(Stream& stream, int64_t elements_per_matrix,
                           const SlabVisitor& visit) const;
  // Whether any matrix may be unusable, which is refused unless `allow_failed`. Without `checks` it
  // waits for the factorization, except when an earlier call has found no failure.
  absl::StatusOr<bool> CheckFailures(Stream& stream, Singular singular, bool allow_failed,
                                     DeferredChecks* checks = nullptr) const;
  // Turns the unusable matrices' share of x [count, ...] into NaN. x is not empty. Not to wait
  // takes a fused kernel, which a GPU has to compile.
  absl::Status SetFailedToNan(Stream& stream, Singular singular, const MutableView& x,
                              bool may_wait = true) const;

  // Solves from contiguous b [count, equations, k] into x [count, unknowns, k], failures or not.
  absl::Status SolveColumns(Stream& stream, const SolveOptions& options, const View& b,
                            const MutableView& x) const;

  const FactorizationType type_;
  const Factors factors_;
  const uint64_t id_;
  mutable std::atomic<bool> none_failed_ = false;
};

}  // namespace linalgd::core
