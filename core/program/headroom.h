#pragma once

#include <cstdint>
#include <vector>

#include "core/program/graph.h"

namespace linalgd::core {

// How many more bytes a program may hold during each step, and still need no more memory than its
// ops do when they are run one by one. Times are places in the source.
//
// The workspace of an op and the size of a factorization are not known. So a step without a formula
// may hold only what its op would, and another what any op would among the same factorizations.
class Headroom {
 public:
  // The farthest that a read is moved, which bounds the cost of each call below.
  static constexpr int kReach = 512;

  explicit Headroom(const Graph& graph);

  // Removes `step`, which has a formula, if there is room to keep its inputs up to `until`. Its
  // target is next written at `rewritten`.
  bool TryRemove(const Step& step, int until, int rewritten);
  // Whether there is room for all that `other` creates, at the time of `step` and in its place.
  bool CanReplace(const Step& step, const Step& other) const;

 private:
  const std::vector<Value>& values_;
  std::vector<int> last_use_;  // For each value.
  std::vector<int64_t> room_;  // For each time.
};

}  // namespace linalgd::core
