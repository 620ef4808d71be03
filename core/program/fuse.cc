// Fusing. It goes from the last step to the first, so that all the readers of what a step writes
// are known when its turn comes. The step then goes into all of them, or stays.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "core/program/headroom.h"
#include "core/program/passes.h"

namespace linalgd::core {
namespace {

constexpr int kNever = std::numeric_limits<int>::max();

// A step that is read through a broadcast, or more than once, is computed more than once when it is
// fused. One formula takes on about as much of that as a GPU does while it waits for memory.
constexpr int kMostRepeatedCost = 8;
// A pass over so many elements takes less time than its launch.
constexpr int64_t kFewElements = 1 << 16;

// In additions.
int Cost(const Expression& expression) {
  using enum MapKind;
  constexpr MapKind kCheap[] = {kAdd,       kSubtract,   kMultiply,     kMinimum,    kMaximum,
                                kNegate,    kAbs,        kEqual,        kNotEqual,   kLess,
                                kLessEqual, kGreater,    kGreaterEqual, kWhere,      kBitwiseAnd,
                                kBitwiseOr, kBitwiseXor, kBitwiseNot,   kLogicalNot, kReal,
                                kImag,      kConj};
  int cost = 0;
  for (const Expression::Node& node : expression.nodes) {
    if (node.kind != Expression::Node::kFunction) continue;
    cost += std::ranges::count(kCheap, node.function) > 0        ? 1
            : node.function == kDivide || node.function == kSqrt ? 4
                                                                 : 16;
  }
  return cost;
}

class Fuser {
 public:
  explicit Fuser(Graph& graph)
      : graph_(graph),
        headroom_(graph),
        futures_(graph.values.size()),
        repeated_cost_(graph.steps.size()) {
    for (const Access& result : graph.results) futures_[result.value].needs_memory = true;
  }

  void Run() {
    std::vector<bool> removed(graph_.steps.size());
    for (size_t place = graph_.steps.size(); place-- > 0;) removed[place] = Visit(place);
    std::vector<Step> kept;
    for (size_t place = 0; place < removed.size(); ++place) {
      if (!removed[place]) kept.push_back(std::move(graph_.steps[place]));
    }
    graph_.steps = std::move(kept);
  }

 private:
  // What the steps after the current one do with a value.
  struct Future {
    // The steps whose formulas read what it holds now.
    std::vector<size_t> readers;
    // Whether something else needs what it holds now.
    bool needs_memory = false;
    int next_write = kNever;  // A place in the source.
  };

  // Returns whether the step is gone.
  bool Visit(size_t place) {
    const Step& step = graph_.steps[place];
    if (graph_.ReplacesATemporary(step)) {
      Future& target = futures_[step.target];
      std::vector<size_t> readers = std::exchange(target.readers, {});
      std::ranges::sort(readers);
      readers.erase(std::unique(readers.begin(), readers.end()), readers.end());
      if (!std::exchange(target.needs_memory, false) && TryFuse(step, readers)) return true;
    } else if (step.target != kNoValue) {
      futures_[step.target].needs_memory = true;
    }
    next_kept_ = &step;
    if (!step.formula) next_without_formula_ = step.op;
    if (step.target != kNoValue) futures_[step.target].next_write = step.op;
    for (const int value : step.reads) {
      if (step.formula) {
        futures_[value].readers.push_back(place);
      } else {
        futures_[value].needs_memory = true;
      }
    }
    return false;
  }

  // Whether reading the inputs `uses` times moves no more than writing the output and reading that.
  bool SavesTraffic(const Formula& formula, int uses) const {
    const auto bytes = [&](const Access& access) {
      return static_cast<double>(DistinctElements(access.layout)) *
             static_cast<double>(graph_.values[access.value].type.dtype.size());
    };
    double input_bytes = 0;
    for (const Access& input : formula.inputs) input_bytes += bytes(input);
    return input_bytes * (uses - 1) <= bytes(formula.output) * (uses + 1);
  }

  // A small step can share a launch with its like. Moving it past an op would then save nothing,
  // and take the room that the numbers of an iteration need for being fused.
  bool IsLeftForJoin(const Formula& formula, int until) const {
    return next_without_formula_ < until && ElementCount(formula.shape) <= kFewElements &&
           next_kept_->formula && next_kept_->formula->shape == formula.shape;
  }

  // Puts `step` into `readers`, which are in order. Without any it is simply dropped.
  bool TryFuse(const Step& step, const std::vector<size_t>& readers) {
    if (readers.empty()) return true;
    const Formula& producer = *step.formula;
    const int until = graph_.steps[readers.back()].op;
    if (until - step.op > Headroom::kReach || IsLeftForJoin(producer, until)) return false;
    for (const int value : step.reads) {
      if (futures_[value].next_write < until) return false;
    }
    const auto uses_in = [&](size_t reader) {
      return static_cast<int>(
          std::ranges::count(graph_.steps[reader].formula->inputs, step.target, &Access::value));
    };
    int uses = 0;
    for (const size_t reader : readers) uses += uses_in(reader);
    if (!SavesTraffic(producer, uses)) return false;

    std::vector<std::pair<Formula, int>> fused;  // With the repeated cost of each.
    for (const size_t reader : readers) {
      const Formula& consumer = *graph_.steps[reader].formula;
      const bool repeats = uses > 1 || ElementCount(consumer.shape) > ElementCount(producer.shape);
      const int cost =
          repeated_cost_[reader] + (repeats ? uses_in(reader) * Cost(producer.expression) : 0);
      if (cost > kMostRepeatedCost) return false;
      std::optional<Formula> formula = Substitute(producer, consumer);
      if (!formula || formula->OverwritesAnInput()) return false;
      fused.emplace_back(*std::move(formula), cost);
    }
    if (!headroom_.TryRemove(step, until, futures_[step.target].next_write)) return false;

    for (size_t i = 0; i < readers.size(); ++i) {
      Step& reader = graph_.steps[readers[i]];
      std::tie(reader.formula, repeated_cost_[readers[i]]) = std::move(fused[i]);
      reader.fused = true;
      reader.reads.clear();
      for (const Access& input : reader.formula->inputs) reader.reads.push_back(input.value);
      for (const int value : step.reads) futures_[value].readers.push_back(readers[i]);
    }
    return true;
  }

  Graph& graph_;
  Headroom headroom_;
  std::vector<Future> futures_;     // For each value.
  std::vector<int> repeated_cost_;  // For each step.
  const Step* next_kept_ = nullptr;
  int next_without_formula_ = kNever;  // A place in the source.
};

}  // namespace

void Fuse(Graph& graph) { Fuser(graph).Run(); }

}  // namespace linalgd::core
