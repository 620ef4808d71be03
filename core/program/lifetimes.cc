// Which values are still needed after each step.

#include <algorithm>
#include <utility>
#include <vector>

#include "core/program/passes.h"

namespace linalgd::core {
namespace {

void NoteView(Graph& graph, const Access& access) {
  Value& value = graph.values[access.value];
  if (!value.temporary && !value.held) value.AddView(access.layout);
}

}  // namespace

void DropUnused(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const Access& result : graph.results) needed[result.value] = true;
  std::vector<Step> kept;
  for (auto step = graph.steps.rbegin(); step != graph.steps.rend(); ++step) {
    const int target = step->target;
    const bool is_needed = graph.HasEffect(*step) || (target != kNoValue && needed[target]);
    if (!is_needed && !step->may_fail) continue;
    if (target != kNoValue) needed[target] = true;
    for (const int value : step->reads) needed[value] = true;
    kept.push_back(std::move(*step));
  }
  std::ranges::reverse(kept);
  graph.steps = std::move(kept);
}

void PlanLifetimes(Graph& graph) {
  std::vector<bool> exists(graph.values.size());
  for (Step& step : graph.steps) {
    if (!step.fused) step.formula.reset();
    if (step.formula) {
      for (const Access& input : step.formula->inputs) NoteView(graph, input);
      NoteView(graph, step.formula->output);
    }
    for (const int value : step.extra_targets) exists[value] = true;
    if (step.target == kNoValue || exists[step.target]) continue;
    exists[step.target] = true;
    // An op allocates what it creates. But that op may be gone, or a formula may run in its place.
    const Value& target = graph.values[step.target];
    step.allocates = target.temporary && (step.fused || target.created_by != step.op);
  }

  std::vector<bool> used_later(graph.values.size());
  for (const Access& result : graph.results) used_later[result.value] = true;
  for (auto step = graph.steps.rbegin(); step != graph.steps.rend(); ++step) {
    const auto use = [&](int value) {
      if (!used_later[value]) step->releases.push_back(value);
      used_later[value] = true;
    };
    for (const int value : step->Targets()) use(value);
    for (const int value : step->reads) use(value);
  }
}

}  // namespace linalgd::core
