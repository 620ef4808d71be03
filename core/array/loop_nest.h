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

// Calls `visit(positions)` for each run of the innermost loop, with the first position of each of
// the first `kCount` layouts.
template <int kCount = 3, typename Visitor>
void ForEachRun(const LoopNest& nest, Visitor&& visit) {
  static_assert(kCount <= LoopNest::kMaxOperands);
  std::array<int64_t, kCount> positions = {};
  for (int i = 0; i < kCount; ++i) positions[i] = nest.offsets[i];
  int64_t index[kMaxRank] = {};
  for (int axis = 0; axis >= 0;) {
    visit(positions);
    for (axis = nest.rank - 2; axis >= 0; --axis) {
      const bool wraps = ++index[axis] == nest.extents[axis];
      const int64_t steps = wraps ? 1 - nest.extents[axis] : 1;
      for (int i = 0; i < kCount; ++i) positions[i] += steps * nest.strides[i][axis];
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

}  // namespace linalgd
