#include "core/array/loop_nest.h"

#include <algorithm>
#include <cstdlib>

namespace linalgd {

LoopNest PlanLoops(absl::Span<const Layout* const> layouts) {
  const Layout* const* operands = layouts.begin();
  const int operand_count = static_cast<int>(layouts.size());
  const Layout& first = *operands[0];

  Shape order;
  for (int axis = 0; axis < first.rank(); ++axis) {
    if (first.shape[axis] > 1) order.push_back(axis);
  }
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return std::pair(-std::abs(first.strides[a]), a) < std::pair(-std::abs(first.strides[b]), b);
  });

  LoopNest nest;
  for (int i = 0; i < operand_count; ++i) nest.offsets[i] = operands[i]->offset;
  for (const int64_t axis : order) {
    const int64_t extent = first.shape[axis];
    const bool reversed = first.strides[axis] < 0;
    int64_t strides[LoopNest::kMaxOperands] = {};
    bool merges = nest.rank > 0;
    for (int i = 0; i < operand_count; ++i) {
      strides[i] = reversed ? -operands[i]->strides[axis] : operands[i]->strides[axis];
      if (reversed) nest.offsets[i] -= (extent - 1) * strides[i];
      merges = merges && nest.strides[i][nest.rank - 1] == strides[i] * extent;
    }
    if (!merges) nest.extents[nest.rank++] = 1;
    nest.extents[nest.rank - 1] *= extent;
    for (int i = 0; i < operand_count; ++i) nest.strides[i][nest.rank - 1] = strides[i];
  }
  if (nest.rank == 0) {
    nest.extents[nest.rank++] = 1;
    for (int i = 0; i < operand_count; ++i) nest.strides[i][0] = 1;
  }
  return nest;
}

}  // namespace linalgd
