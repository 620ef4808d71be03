#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

#include "core/program/passes.h"

namespace linalgd::core {
namespace {

using enum MapKind;
using Node = Expression::Node;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr int64_t kCount = 1000;

// Values 0 and 1 are parameters.
struct Sketch {
  Sketch() { graph.values.resize(2, {.type = {DType::kF64, {kCount}}}); }

  static Access All(int value) { return {value, Layout::Contiguous({kCount})}; }

  // Without a `target` it creates one.
  int Map(MapKind kind, const Access& a, const Access& b, int target = kNoValue) {
    const int op = graph.ops++;
    if (target == kNoValue) {
      target = static_cast<int>(graph.values.size());
      graph.values.push_back(
          {.type = {DType::kF64, {kCount}}, .temporary = true, .created_by = op});
    }
    Formula formula = {.shape = {kCount}, .output = All(target)};
    const int left = formula.AddInput(a, DType::kF64);
    const int right = formula.AddInput(b, DType::kF64);
    formula.expression.Add({Node::kFunction, DType::kF64, {left, right}, kind});
    graph.steps.push_back({op, {a.value, b.value}, target, false, formula});
    return target;
  }
  int Map(MapKind kind, int a, int b) { return Map(kind, All(a), All(b)); }
  void Free(int value) { graph.values[value].freed_by = graph.ops++; }

  const std::vector<Step>& Joined(const std::vector<int>& results) {
    for (const int value : results) graph.results.push_back(All(value));
    Join(graph);
    return graph.steps;
  }

  Graph graph;
};

TEST(JoinTest, ARunWritesOnlyWhatIsReadAfterIt) {
  Sketch s;
  const int sum = s.Map(kAdd, 0, 1);
  const int product = s.Map(kMultiply, sum, 1);
  const int last = s.Map(kSubtract, sum, product);
  const std::vector<Step>& steps = s.Joined({product, last});
  ASSERT_THAT(steps, SizeIs(1));
  EXPECT_THAT(steps[0].reads, ElementsAre(0, 1));
  EXPECT_THAT(steps[0].Targets(), ElementsAre(product, last));
}

TEST(JoinTest, ALongLoopBecomesFewStepsOfFewForms) {
  Sketch s;
  int x = 0;
  int y = 1;
  for (int i = 0; i < 1000; ++i) {
    const int sum = s.Map(kAdd, x, y);
    y = s.Map(kSubtract, x, y);
    x = sum;
  }
  std::set<std::string> forms;
  for (const Step& step : s.Joined({x, y})) {
    const Formula& formula = *step.formula;
    EXPECT_TRUE(formula.IsWithinLimits());
    forms.insert(formula.expression.Form());
  }
  EXPECT_THAT(s.graph.steps, SizeIs(22));
  EXPECT_THAT(forms, SizeIs(2));
}

TEST(JoinTest, ARunEndsAtAReadOfAnotherPlace) {
  Sketch s;
  const int sum = s.Map(kAdd, 0, 1);
  const int last = s.Map(kAdd, Sketch::All(sum), {sum, {kCount - 1, {kCount}, {-1}}});
  EXPECT_THAT(s.Joined({last}), SizeIs(2));
}

TEST(JoinTest, ARunEndsAtAWriteToWhatExists) {
  for (const bool to_parameter : {false, true}) {
    Sketch s;
    const int sum = s.Map(kAdd, 0, 1);
    s.Map(kMultiply, Sketch::All(sum), Sketch::All(0), to_parameter ? 0 : sum);
    EXPECT_THAT(s.Joined({sum}), SizeIs(2));
  }
}

TEST(JoinTest, ARunHoldsNoMoreThanItsSource) {
  // One by one, two inputs and two results need room for three.
  Sketch s;
  const int a = s.Map(kAdd, 0, 1);
  const int b = s.Map(kSubtract, 0, 1);
  s.Map(kAdd, Sketch::All(0), Sketch::All(1), 0);
  const int c = s.Map(kMultiply, a, a);
  s.Free(a);
  const int d = s.Map(kMultiply, b, b);
  const std::vector<Step>& steps = s.Joined({c, d});
  ASSERT_THAT(steps, SizeIs(4));
  EXPECT_THAT(steps[0].Targets(), ElementsAre(a, b));
  EXPECT_THAT(steps[3].extra_targets, IsEmpty());
}

TEST(JoinTest, AStepHasALimitedNumberOfResults) {
  Sketch s;
  std::vector<int> results = {s.Map(kAdd, 0, 1)};
  while (results.size() < 10) results.push_back(s.Map(kAdd, results.back(), 1));
  const std::vector<Step>& steps = s.Joined(results);
  ASSERT_THAT(steps, SizeIs(2));
  EXPECT_THAT(steps[0].extra_targets, SizeIs(Expression::kMaxExtras));
}

}  // namespace
}  // namespace linalgd::core
