// CreateProgram: from the checked ops to a program that is ready to be called.

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "core/array/status_macros.h"
#include "core/program/passes.h"
#include "server/ops/program/recorder.h"
#include "server/ops/program_ops.h"

namespace linalgd::server {
namespace {

absl::StatusOr<Object> Prepare(const Program& checked, Catalog& /*catalog*/) {
  auto recipe = std::make_shared<Recipe>(*checked.recipe);
  core::DropUnused(recipe->graph);
  core::PlanLifetimes(recipe->graph);
  return Object{.program = std::make_shared<Program>(Program{std::move(recipe), checked.held})};
}

}  // namespace

absl::StatusOr<BoundCreateProgram> Bind(const BindContext& context, const v1::CreateProgramOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const NewHandle target, BindNewHandle(context, op.new_handle()));
  LINALGD_ASSIGN_OR_RETURN(Program checked, Record(context, op));
  return BoundCreateProgram{std::move(checked), target};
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
