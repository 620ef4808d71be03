// Where a view's elements lie in their buffer, and the one validator of that.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/array/shape.h"

namespace linalgd {

// Element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ..., in elements.
//
// The methods take a layout that has passed CheckLayout and axes that exist, and keep it valid.
struct Layout {
  int64_t offset = 0;
  Shape shape;
  Shape strides;

  // Row-major without gaps.
  static Layout Contiguous(const Shape& shape, int64_t offset = 0);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t count() const { return ElementCount(shape); }
  bool IsContiguous() const;

  // The positions of the lowest and the highest element. The layout must not be empty.
  int64_t Lowest() const;
  int64_t Highest() const;

  // `count` indices of `axis`, from `start` in steps of `step`, all of which exist.
  Layout Sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  // One index of `axis`, without that axis.
  Layout Indexed(int axis, int64_t index) const;
  // With an axis of extent 1 put before `axis`.
  Layout WithNewAxis(int axis) const;
  // Axis i of the result is axis order[i].
  Layout Permuted(const Shape& order) const;
  // The last two axes, exchanged or replaced by their diagonal.
  Layout Transposed() const;
  Layout Diagonal() const;
  // The same elements in the same order under a shape of the same count, if strides can say that.
  std::optional<Layout> Reshaped(const Shape& new_shape) const;
  // Repeated by NumPy's rules to fill `target`.
  absl::StatusOr<Layout> BroadcastTo(const Shape& target) const;

  bool operator==(const Layout&) const = default;
};

// Takes any numbers. Refuses a malformed layout (INVALID_ARGUMENT) and one that leaves a buffer of
// `capacity` elements (OUT_OF_RANGE). `name` is the argument's, for the message.
absl::Status CheckLayout(absl::string_view name, const Layout& layout, int64_t capacity);

// Refuses a checked layout unless its strides nest when sorted, so that no two indices meet.
absl::Status CheckWritable(absl::string_view name, const Layout& layout);

}  // namespace linalgd
