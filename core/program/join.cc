// Joining. Fuse leaves a step that several others read, as in a system of ODEs. Neighbours of one
// shape can still be one pass over memory, which writes only what is read after it.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/program/headroom.h"
#include "core/program/passes.h"

namespace linalgd::core {
namespace {

using Node = Expression::Node;

// Consecutive steps as one formula, in which nothing is computed twice.
class Run {
 public:
  explicit Run(const Shape& shape) : formula_{.shape = shape} {}

  // After false the run is of no more use.
  bool Add(const Formula& step) {
    if (step.shape != formula_.shape) return false;
    Expression& all = formula_.expression;
    std::vector<int> places;
    for (Node node : step.expression.nodes) {
      const int first = node.operands[0];
      if (node.kind == Node::kInput) {
        const Access& input = step.inputs[first];
        const auto member = std::ranges::find(members_, input.value, &Member::target);
        if (member != members_.end() && !input.layout.IsContiguous()) return false;
        places.push_back(member != members_.end() ? member->node
                                                  : formula_.AddInput(input, node.dtype));
        continue;
      }
      if (node.kind == Node::kConstant) node.operands[0] = Place(step.expression.constants[first]);
      for (int i = 0; i < node.arity(); ++i) node.operands[i] = places[node.operands[i]];
      const auto known = std::ranges::find(all.nodes, node);
      places.push_back(known != all.nodes.end() ? static_cast<int>(known - all.nodes.begin())
                                                : all.Add(node));
    }
    const int result = places.back();
    if (all.nodes[result].arity() == 0 || std::ranges::count(members_, result, &Member::node) > 0) {
      return false;
    }
    members_.push_back({step.output.value, result});
    formula_.output = step.output;
    return formula_.IsWithinLimits();
  }

  // The step that stands for the run, if it can end here. `is_needed` takes a value.
  std::optional<Step> End(int op, const auto& is_needed) const {
    if (members_.back().node + 1 != std::ssize(formula_.expression.nodes)) return std::nullopt;
    Step step = {.op = op, .target = members_.back().target, .may_fail = false, .fused = true};
    Formula& formula = step.formula.emplace(formula_);
    for (const Member& member : members_) {
      if (member.target == step.target || !is_needed(member.target)) continue;
      step.extra_targets.push_back(member.target);
      formula.expression.extras.push_back(member.node);
    }
    if (step.extra_targets.size() > Expression::kMaxExtras) return std::nullopt;
    for (const Access& input : formula.inputs) step.reads.push_back(input.value);
    return step;
  }

 private:
  struct Member {
    int target;
    int node;
  };

  int Place(const Expression::Constant& constant) {
    std::vector<Expression::Constant>& all = formula_.expression.constants;
    const auto place = static_cast<int>(std::ranges::find(all, constant) - all.begin());
    if (place == std::ssize(all)) all.push_back(constant);
    return place;
  }

  Formula formula_;
  std::vector<Member> members_;
};

// The first and the last step that touch a value. A result lasts beyond them all.
struct Life {
  size_t first = SIZE_MAX;
  size_t last = 0;
};

std::vector<Life> LivesIn(const Graph& graph) {
  std::vector<Life> lives(graph.values.size());
  for (size_t place = 0; place < graph.steps.size(); ++place) {
    const auto touch = [&](int value) {
      lives[value] = {std::min(lives[value].first, place), place};
    };
    std::ranges::for_each(graph.steps[place].Targets(), touch);
    std::ranges::for_each(graph.steps[place].reads, touch);
  }
  for (const Access& result : graph.results) lives[result.value].last = graph.steps.size();
  return lives;
}

}  // namespace

void Join(Graph& graph) {
  const Headroom headroom(graph);
  const std::vector<Life> lives = LivesIn(graph);
  // Such a step overwrites nothing that another of its run reads.
  const auto creates = [&](size_t place) {
    const Step& step = graph.steps[place];
    return graph.ReplacesATemporary(step) && lives[step.target].first == place;
  };
  std::vector<Step> joined;
  for (size_t first = 0; first < graph.steps.size();) {
    const Step& head = graph.steps[first];
    Step longest = head;
    size_t end = first + 1;
    Run run(head.formula ? head.formula->shape : Shape{});
    for (size_t place = first;
         place < graph.steps.size() && creates(place) && run.Add(*graph.steps[place].formula);
         ++place) {
      if (place == first) continue;
      std::optional<Step> step =
          run.End(head.op, [&](int value) { return lives[value].last > place; });
      if (!step || !headroom.CanReplace(head, *step)) continue;
      longest = *std::move(step);
      end = place + 1;
    }
    joined.push_back(std::move(longest));
    first = end;
  }
  graph.steps = std::move(joined);
}

}  // namespace linalgd::core
