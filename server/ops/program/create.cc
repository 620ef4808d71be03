// CreateProgram: from the checked ops to a program that is ready to be called.

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>

#include "core/array/status_macros.h"
#include "core/program/passes.h"
#include "server/objects/program_budget.h"
#include "server/ops/program/recorder.h"
#include "server/ops/program_ops.h"

namespace linalgd::server {
namespace {

// The first call compiles them one after another, and cannot be cancelled while it does.
constexpr size_t kMaxKernelsPerProgram = 256;
// Joining helps a loop, whose kernels repeat. Elsewhere it can make many forms of a few.
constexpr size_t kMaxKernelsFromJoining = 16;

// Hashes of the distinct kernels that the fused steps need.
std::unordered_set<size_t> KernelsOf(const core::Graph& graph) {
  std::unordered_set<size_t> kernels;
  for (const core::Step& step : graph.steps) {
    if (!step.fused || !step.formula) continue;
    const std::optional<ReduceKind> reduction = step.formula->reduction;
    kernels.insert(std::hash<std::string>()(step.formula->expression.Form() +
                                            (reduction ? RowOf(*reduction).name : "")));
  }
  return kernels;
}

// Beyond the budget of compiles, the ops run as they are.
core::Graph Plan(core::Graph graph, ProgramBudget& budget) {
  core::DropUnused(graph);
  core::Graph fused = graph;
  core::Fuse(fused);
  if (core::UnrollShortSums(fused)) core::Fuse(fused);
  std::unordered_set<size_t> kernels = KernelsOf(fused);
  core::Graph joined = fused;
  core::Join(joined);
  if (std::unordered_set<size_t> of_joined = KernelsOf(joined);
      of_joined.size() <=
      std::min(kernels.size() + kMaxKernelsFromJoining, kMaxKernelsPerProgram)) {
    fused = std::move(joined);
    kernels = std::move(of_joined);
  }
  if (kernels.size() <= kMaxKernelsPerProgram &&
      budget.TakeCompiles(kernels, ProgramBudget::Clock::now())) {
    graph = std::move(fused);
  } else {
    for (core::Step& step : graph.steps) step.fused = false;
  }
  core::PlanLifetimes(graph);
  return graph;
}

// About what a program keeps in the host's memory.
int64_t HostBytes(const Recipe& recipe) {
  // For a value's entries in the maps of handles and of held objects, and for a step's lists.
  constexpr size_t kOverhead = 160;
  const core::Graph& graph = recipe.graph;
  size_t bytes = sizeof(Recipe) + recipe.source.SpaceUsedLong() + recipe.signature.SpaceUsedLong() +
                 recipe.random_ops.capacity() * sizeof(int) +
                 graph.values.capacity() * (sizeof(core::Value) + kOverhead) +
                 graph.steps.capacity() * (sizeof(core::Step) + kOverhead) +
                 graph.results.capacity() * sizeof(core::Access);
  for (const core::Value& value : graph.values) bytes += value.views.capacity() * sizeof(Layout);
  for (const core::Step& step : graph.steps) {
    if (!step.formula) continue;
    const core::Expression& expression = step.formula->expression;
    bytes += step.formula->inputs.capacity() * sizeof(core::Access) +
             expression.nodes.capacity() * sizeof(core::Expression::Node) +
             expression.constants.capacity() * sizeof(core::Expression::Constant);
  }
  return static_cast<int64_t>(bytes);
}

// For the time of checking and planning, which hold a few copies of each op and its step.
absl::StatusOr<HostMemoryCharge> ChargeForPreparing(const Catalog& catalog,
                                                    const v1::CreateProgramOp& source) {
  constexpr int64_t kBytesPerOp = 4096;
  LINALGD_RETURN_IF_ERROR(CheckCounts(source));
  HostMemoryCharge charge(catalog.program_budget());
  LINALGD_RETURN_IF_ERROR(charge.Add(kBytesPerOp * source.ops_size() +
                                     2 * static_cast<int64_t>(source.SpaceUsedLong())));
  return charge;
}

struct ChargedRecipe {
  Recipe recipe;
  HostMemoryCharge charge;
};

absl::StatusOr<Object> Prepare(const Program& checked, const Catalog& catalog) {
  const auto owner = std::make_shared<ChargedRecipe>(
      ChargedRecipe{*checked.recipe, HostMemoryCharge(catalog.program_budget())});
  Recipe& recipe = owner->recipe;
  recipe.graph = Plan(std::move(recipe.graph), *catalog.program_budget());
  LINALGD_RETURN_IF_ERROR(owner->charge.Add(HostBytes(recipe)));
  return Object{.program = std::make_shared<Program>(Program{{owner, &recipe}, checked.held})};
}

}  // namespace

absl::StatusOr<BoundCreateProgram> Bind(const BindContext& context, const v1::CreateProgramOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const NewHandle target, BindNewHandle(context, op.new_handle()));
  LINALGD_ASSIGN_OR_RETURN(HostMemoryCharge charge, ChargeForPreparing(context.catalog, op));
  LINALGD_ASSIGN_OR_RETURN(Program checked, Record(context, op));
  return BoundCreateProgram{std::move(charge), std::move(checked), target};
}

absl::Status Run(RunContext& context, const BoundCreateProgram& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(Object program, Prepare(op.checked, context.catalog));
  // It may be the last to let go of something shared, and must then wait as a Free of that does.
  const bool shared = std::ranges::any_of(
      op.checked.held, [&](const auto& held) { return context.handles.IsShared(held.first); });
  context.handles.Insert(op.target.handle, std::move(program), shared, *result.add_objects());
  return absl::OkStatus();
}

absl::StatusOr<Object> RestoreProgram(const v1::CreateProgramOp& source,
                                      const std::map<uint64_t, Object>& held, Catalog& catalog) {
  LINALGD_ASSIGN_OR_RETURN(const HostMemoryCharge charge, ChargeForPreparing(catalog, source));
  std::atomic<int64_t> count = 0;
  HandleTable handles(count);
  for (const auto& [handle, object] : held) {
    v1::Object description;
    handles.Insert(handle, object, /*shared=*/true, description);
  }
  LINALGD_ASSIGN_OR_RETURN(const Program checked, Record({handles, catalog}, source));
  return Prepare(checked, catalog);
}

}  // namespace linalgd::server
