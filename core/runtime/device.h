// The seam between the operations, which are written once, and the back ends that compute them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/array/op_kinds.h"
#include "core/linalg/factors.h"
#include "core/runtime/memory.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// An ordered queue of work on one device. Calls return once the work is queued.
//
// These are primitives. The operations above them have checked dtypes, shapes and limits, have
// dealt with empty arrays, and have made sure that an output overlaps no input unless said
// otherwise. The same call gives the same bits. A lost device is UNAVAILABLE.
//
// Not thread-safe, except for Upload and Download: a session uses its stream from one thread at a
// time.
class Stream {
 public:
  explicit Stream(std::shared_ptr<Allocator> allocator) : allocator_(std::move(allocator)) {}
  virtual ~Stream() = default;

  // Memory that is not cleared, charged to the stream's quotas. Workspaces come from here too.
  absl::StatusOr<Memory> Allocate(int64_t size) { return Memory::Allocate(allocator_, size); }
  const std::shared_ptr<Allocator>& allocator() const { return allocator_; }

  // Waits for all queued work.
  virtual absl::Status Synchronize() = 0;

  // Copies any number of bytes, in the stream's order. `source` may be reused when Upload returns;
  // Download waits for its data. Several threads may call these two at once.
  virtual absl::Status Upload(absl::Span<const std::byte> source, std::byte* destination) = 0;
  virtual absl::Status Download(const std::byte* source, absl::Span<std::byte> destination) = 0;

  // Sets every element of `x` to the dtype.size() bytes at `element`, in host memory.
  virtual absl::Status Fill(const MutableView& x, const std::byte* element) = 0;

  // Multiplies every element of `x` by `alpha`. Follows IEEE 754, so 0 * NaN is NaN. Except in f64,
  // `alpha` is rounded to f32 and the product is taken in f32.
  virtual absl::Status Scal(const MutableView& x, double alpha) = 0;

  // Copies between views of one shape; within one dtype, bit for bit. A cast to a float rounds
  // once, to nearest. One to an integer wraps an integer; a float it truncates and clamps, with NaN
  // as 0.
  virtual absl::Status Copy(const View& source, const MutableView& destination) = 0;

  // out = kind(a, b), for floats of one dtype and shape. A unary kind gets `a` as `b` too. `out`
  // may be exactly `a` or `b`. f16 and bf16 compute in f32.
  virtual absl::Status Map(MapKind kind, const View& a, const View& b, const MutableView& out) = 0;

  // Reduces the axes of `x` from `kept_rank` on, into contiguous `out` of the shape of the others.
  // Sums go through a fixed tree, in a wider type where there is one. A mean or a norm that the
  // dtype can hold neither overflows nor underflows on the way.
  virtual absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                              const MutableView& out) = 0;

  // c = a b, for a [count, m, k], b [count, k, n] and contiguous c [count, m, n], at full
  // precision. In each matrix of `a` and `b` one stride is 1, and the other, the pitch, is at least
  // the extent of that axis and below 2^31; see Pitch(). Their batch strides are 0 or more.
  virtual absl::Status Matmul(const View& a, const View& b, const MutableView& c) = 0;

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

  // May do a whole solve, from contiguous b [count, equations, k] into contiguous x [count,
  // unknowns, k], and then returns true. After false the solve is put together from the primitives
  // above.
  virtual absl::StatusOr<bool> FusedSolve(const Factors& /*factors*/, bool /*transpose*/,
                                          const View& /*b*/, const MutableView& /*x*/) {
    return false;
  }

 private:
  const std::shared_ptr<Allocator> allocator_;
};

// The order and the pitch of each matrix in a layout [count, rows, columns], as BLAS wants them.
struct MatrixPitch {
  bool column_major = false;
  int64_t pitch = 0;
};

// Nothing if BLAS cannot take the matrices as they lie.
std::optional<MatrixPitch> Pitch(const Layout& matrices);

// A GPU, or the host's cores. Thread-safe. Its streams and their memory must not outlive it.
class Device {
 public:
  using Quotas = std::vector<std::shared_ptr<Quota>>;

  virtual ~Device() = default;

  // "cpu" or "cuda:0".
  virtual std::string id() const = 0;
  // Such as "NVIDIA H200".
  virtual std::string name() const = 0;
  // The memory that streams can share when no limit is set.
  virtual int64_t usable_memory() const = 0;
  // UNAVAILABLE from the moment that the device is lost.
  virtual absl::Status Health() = 0;

  // A stream that runs beside the others, and whose memory is charged to each of `quotas`.
  virtual absl::StatusOr<std::unique_ptr<Stream>> NewStream(const Quotas& quotas) = 0;
};

}  // namespace linalgd::core
