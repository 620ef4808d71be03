#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/array/index_rules.h"
#include "core/ops/sort_key.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

absl::StatusOr<Buffer> Sort(Stream& stream, const View& x, int64_t axis,
                            const SortOptions& options);

// How many elements of `sorted` are less than each of `values`, or with `right` not greater.
absl::StatusOr<Buffer> Search(Stream& stream, const View& sorted, const View& values, bool right);

// For a dtype that has an order.
functions::SortKey SortKeyOf(DType dtype);

// In their order -0 equals 0, and every NaN is the largest.
class SortPrimitives {
 public:
  virtual ~SortPrimitives() = default;

  // Sorts each row of contiguous `x` [rows, length], ascending and stably, into contiguous `out`:
  // the elements, or with `indices` their i64 places in their row.
  virtual absl::Status Sort(const View& x, bool indices, const MutableView& out) = 0;

  // All are contiguous vectors, and `sorted` may be empty.
  virtual absl::Status Search(const View& sorted, const View& values, bool right,
                              const MutableView& out) = 0;
};

}  // namespace linalgd::core
