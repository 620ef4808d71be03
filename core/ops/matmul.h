#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

absl::StatusOr<Buffer> Matmul(Stream& stream, const View& a, const View& b);

class MatmulPrimitives {
 public:
  virtual ~MatmulPrimitives() = default;

  // c = a b, for a [count, m, k], b [count, k, n] and contiguous c [count, m, n], at full
  // precision, in f32, f64, c64, c128 or u64. In each matrix of `a` and `b` one stride is 1, and
  // the other, the pitch, is at least the extent of that axis and below 2^31; see Pitch(). Their
  // batch strides are 0 or more.
  virtual absl::Status Matmul(const View& a, const View& b, const MutableView& c) = 0;
};

// The order and the pitch of each matrix in a layout [count, rows, columns], as BLAS wants them.
struct MatrixPitch {
  bool column_major = false;
  int64_t pitch = 0;
};

// Nothing if BLAS cannot take the matrices as they lie.
std::optional<MatrixPitch> Pitch(const Layout& matrices);

}  // namespace linalgd::core
