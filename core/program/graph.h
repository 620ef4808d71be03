// A recorded program as the passes see it: which step reads and writes which value. What a step
// without a formula does with them is its op's business.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/array/op_rules.h"
#include "core/program/formula.h"

namespace linalgd::core {

// An array or a factorization.
struct Value {
  void AddView(const Layout& view) {
    if (views.empty() || views.back() != view) views.push_back(view);
  }

  ArrayType type;  // For a factorization, that of its input.
  bool is_array = true;
  // Whether an op creates it. The others outlive a call, and one that is written overlaps no other.
  bool temporary = false;
  // Whether the program holds it, so that it is the same in each call.
  bool held = false;
  // The places in the source of the ops that create and free a temporary.
  int created_by = 0;
  int freed_by = std::numeric_limits<int>::max();
  // Of a parameter: the elements that any op, formula or result takes from it. May have repeats.
  std::vector<Layout> views;
};

struct Step {
  absl::InlinedVector<int, 1> Targets() const {
    absl::InlinedVector<int, 1> all(extra_targets.begin(), extra_targets.end());
    if (target != kNoValue) all.push_back(target);
    return all;
  }

  int op = 0;  // Its place in the source.
  std::vector<int> reads;
  // The value that it creates, or writes all or some of.
  int target = kNoValue;
  // Whether it can fail because of what its inputs hold. If so, it runs even if it is unused.
  bool may_fail = true;
  std::optional<Formula> formula;
  // Whether the formula runs in place of the op.
  bool fused = false;
  // From Join on: the temporaries that it creates besides, for the extras of its expression.
  std::vector<int> extra_targets;

  // PlanLifetimes fills in the rest.
  // Whether the targets need memory before the step runs.
  bool allocates = false;
  // The values that no later step and no result uses.
  std::vector<int> releases;
};

struct Graph {
  // Whether `step` writes to what outlives a call.
  bool HasEffect(const Step& step) const {
    return step.target != kNoValue && !values[step.target].temporary;
  }
  // Whether `step` is elementwise, and nothing that its target held before is left after it.
  bool ReplacesATemporary(const Step& step) const {
    if (!step.formula || step.formula->reduction) return false;
    const Value& target = values[step.target];
    const Layout& written = step.formula->output.layout;
    return target.temporary && written.IsContiguous() &&
           written.count() == ElementCount(target.type.shape);
  }

  std::vector<Value> values;
  std::vector<Step> steps;
  std::vector<Access> results;
  int ops = 0;  // In the source.
};

}  // namespace linalgd::core
