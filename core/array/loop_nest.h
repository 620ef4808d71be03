#pragma once

#include <array>
#include <cstdint>

#include "absl/types/span.h"
#include "core/array/layout.h"

namespace linalgd {

// The fewest loops that visit matching elements of up to four layouts, outermost first.
// Plain data, so that a kernel can take it by value.
struct LoopNest {
  static constexpr int kMaxOperands = 4;

  int rank = 0;  // At least 1.
  int64_t extents[kMaxRank] = {};
  int64_t offsets[kMaxOperands] = {};
  int64_t strides[kMaxOperands][kMaxRank] = {};
};

// Plans an elementwise pass over layouts of one shape that is not empty. Axes are reversed, sorted
// and merged so that the first layout is walked in the order of its memory, with no negative
// stride.
LoopNest PlanLoops(absl::Span<const Layout* const> layouts);

// Calls `visit(positions)` for each run of the innermost loop, with every layout's first position.
template <typename Visitor>
void ForEachRun(const LoopNest& nest, Visitor&& visit) {
  std::array<int64_t, LoopNest::kMaxOperands> positions = std::to_array(nest.offsets);
  int64_t index[kMaxRank] = {};
  for (int axis = 0; axis >= 0;) {
    visit(positions);
    for (axis = nest.rank - 2; axis >= 0; --axis) {
      const bool wraps = ++index[axis] == nest.extents[axis];
      const int64_t steps = wraps ? 1 - nest.extents[axis] : 1;
      for (int i = 0; i < LoopNest::kMaxOperands; ++i)
        positions[i] += steps * nest.strides[i][axis];
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

}  // namespace linalgd
