// Reading and writing by index arrays and masks. Only the device can tell whether an index exists
// or a count is right, so each of these waits for it, unless it can leave that to `checks`.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/array/index_rules.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

class DeferredChecks;

absl::StatusOr<Buffer> Take(Stream& stream, const View& x, absl::Span<const View> indices,
                            DeferredChecks* checks = nullptr);
absl::Status Put(Stream& stream, const MutableView& x, absl::Span<const View> indices,
                 const View& values, DeferredChecks* checks = nullptr);

// The `count` elements of `x` where `mask` is true, or without `x` their places.
absl::StatusOr<Buffer> Compress(Stream& stream, const View& mask, const std::optional<View>& x,
                                int64_t count, DeferredChecks* checks = nullptr);

class IndexPrimitives {
 public:
  virtual ~IndexPrimitives() = default;

  // Adds index * stride to each of the contiguous i64 `offsets`, for i64 or u64 `indices` of their
  // shape. A negative index counts from `extent`. For one that does not exist it adds nothing, and
  // raises the i64 `*fault` to at least the number of elements from that one to the end.
  virtual absl::Status AddOffsets(const View& indices, int64_t extent, int64_t stride,
                                  const MutableView& offsets, std::byte* fault) = 0;

  // Row i of contiguous `out` [count, block's shape...] is `block`, moved by offsets[i] elements.
  virtual absl::Status Gather(const View& block, const View& offsets, const MutableView& out) = 0;

  // The other way. Of rows with the same offset, the last is written.
  virtual absl::Status Scatter(const View& values, const View& offsets,
                               const MutableView& block) = 0;

  // For contiguous vectors. Writes no more than `out` holds, which may be nothing, and sets the i64
  // `*found` to the number of true elements. Without `x` it writes their places.
  virtual absl::Status Compress(const View& mask, const std::optional<View>& x,
                                const MutableView& out, std::byte* found) = 0;
};

}  // namespace linalgd::core
