#pragma once

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "core/array/dtype.h"

namespace linalgd {

inline constexpr int kMaxRank = 8;

// Extents or strides, outermost first.
using Shape = absl::InlinedVector<int64_t, kMaxRank>;

// "[3, 4]".
std::string ToString(const Shape& shape);

// Refuses a rank above kMaxRank, a negative extent, and extents whose product (leaving out zeros)
// is so large that a size in bytes might not fit 64 bits. Everything else here takes checked
// shapes.
absl::Status CheckShape(const Shape& shape);

int64_t ElementCount(const Shape& shape);

inline int64_t ByteCount(DType dtype, const Shape& shape) {
  return ElementCount(shape) * dtype.size();
}

// The common shape by NumPy's rules, checked.
absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

// `axis` counted from the front; a negative one counts from the back.
absl::StatusOr<int> ResolveAxis(int64_t axis, const Shape& shape);

// `shape` without its last `count` extents, and `head` followed by `tail`.
Shape DropLast(const Shape& shape, int count);
Shape Concat(Shape head, const Shape& tail);

}  // namespace linalgd
