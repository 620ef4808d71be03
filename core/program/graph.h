// A recorded program as the passes see it: which step reads and writes which value. What a step
// does with them is its op's business.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "core/array/layout.h"
#include "core/array/op_rules.h"

namespace linalgd::core {

// Values and steps are named by their places in the graph's lists.
inline constexpr int kNoValue = -1;

// An array or a factorization.
struct Value {
  ArrayType type;  // For a factorization, that of its input.
  bool is_array = true;
  // Whether a step creates it. The others outlive a call, and one that is written overlaps no
  // other.
  bool temporary = false;
  // How many steps had been recorded when it was freed.
  int freed_after = std::numeric_limits<int>::max();
};

// Elements of an array, which is contiguous.
struct Access {
  int value = kNoValue;
  Layout layout;

  bool operator==(const Access&) const = default;
};

struct Step {
  int op = 0;  // Its place in the source.
  std::vector<int> reads;
  // The value that it creates, or writes all or some of.
  int target = kNoValue;
  bool creates = false;
  // Whether it can fail because of what its inputs hold. If so, it runs even if it is unused.
  bool may_fail = true;
  // The values that no later step and no result uses. PlanLifetimes fills this in.
  std::vector<int> releases;
};

struct Graph {
  std::vector<Value> values;
  std::vector<Step> steps;
  std::vector<Access> results;
};

}  // namespace linalgd::core
