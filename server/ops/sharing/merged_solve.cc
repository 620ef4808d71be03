// Each solve holds its own right-hand sides and its own result. The leader of a pass borrows the
// room to pack them. If a pass fails, for whatever cause, each of its solves runs by itself and so
// gets its own answer or its own error.

#include "server/ops/sharing/merged_solve.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "server/ops/sharing/solve_merger.h"
#include "server/ops/work.h"

namespace linalgd::server {
namespace {

using Sides = SolveMerger::Sides;
using State = SolveMerger::Ticket::State;

// The right-hand sides or the solutions of one matrix as [order, columns], if strides can say that.
std::optional<Layout> AsColumns(const Layout& layout, int64_t order, bool vectors) {
  const int64_t columns = layout.count() / order;
  if (!vectors) {
    return columns == layout.shape.back() ? layout.Reshaped({order, columns}) : std::nullopt;
  }
  const std::optional<Layout> rows = layout.Reshaped({columns, order});
  return rows ? std::optional(rows->Transposed()) : std::nullopt;
}

// The layout of b's columns, if the solve may be merged.
std::optional<Layout> MergeableColumns(const BoundSolve& op, const DeviceProfile& profile) {
  const FactorizationType& f = op.factorization->type();
  const MethodRow& method = RowOf(f.method);
  const int64_t order = f.rows();
  const int64_t elements = ElementCount(op.output.type.shape);
  if (!method.square || method.triangles.empty() || !f.input.dtype.is_float() ||
      order < DeviceProfile::kSmallestMergedOrder || ElementCount(f.input.shape) != order * order ||
      elements == 0 || elements > order * profile.merged_columns / 2) {
    return std::nullopt;
  }
  const Layout b = op.b.is_inline() ? Layout::Contiguous(ShapeOf(op.b))
                                    : std::get<core::View>(op.b.source).layout;
  return AsColumns(b, order, HoldsVectors(op.b.type(), op.options));
}

absl::Status QueuePass(core::Stream& stream, const BoundSolve& op, const std::vector<Sides>& all) {
  int64_t columns = 0;
  for (const Sides& sides : all) columns += sides.columns();
  const Shape shape = {op.factorization->type().rows(), columns};
  const auto for_each = [&](const core::Buffer& packed, const auto& copy) {
    const core::MutableView whole = packed.view(shape);
    int64_t first = 0;
    for (const Sides& sides : all) {
      LINALGD_RETURN_IF_ERROR(
          copy(sides, whole.With(whole.layout.Sliced(1, first, sides.columns()))));
      first += sides.columns();
    }
    return absl::OkStatus();
  };
  LINALGD_ASSIGN_OR_RETURN(const core::Buffer b,
                           core::Buffer::Uninitialized(stream, {op.output.type.dtype, shape}));
  LINALGD_RETURN_IF_ERROR(for_each(b, [&](const Sides& sides, const core::MutableView& part) {
    return core::Copy(stream, sides.b, part);
  }));
  SolveOptions options = op.options;
  options.vectors = false;
  LINALGD_ASSIGN_OR_RETURN(const core::Buffer x,
                           op.factorization->Solve(stream, b.view(), options));
  return for_each(x, [&](const Sides& sides, const core::MutableView& part) {
    return core::Copy(stream, part, sides.x);
  });
}

// Returns whether the pass has solved. The companions are taken only once the device's queue has
// admitted it, so that they are free to leave until then.
absl::StatusOr<bool> Lead(RunContext& context, const BoundSolve& op, SolveMerger::Ticket& ticket) {
  const DeviceQueue& queue = context.sharing->queue;
  int64_t columns = ticket.CountColumns(queue.profile().merged_columns);
  const Cost cost = {SolveWork(op.factorization->type(), columns), KindOf(op)};
  // A long pass is timed, so it may also take those that come while it waits.
  if (queue.IsLong(cost)) columns = queue.profile().merged_columns;
  bool solved = false;
  LINALGD_RETURN_IF_ERROR(context.Admit(cost, [&] {
    // Also after an exception, since the companions then free what the queued work uses.
    absl::Cleanup wait = [&] { context.Synchronize().IgnoreError(); };
    absl::Status status = QueuePass(*context.stream, op, ticket.Take(columns));
    std::move(wait).Cancel();
    status.Update(context.Synchronize());
    solved = status.ok();
    return absl::OkStatus();
  }));
  if (solved) ticket.MarkSolved();
  return solved;
}

}  // namespace

absl::Status RunPublishedSolve(RunContext& context, const BoundSolve& op, v1::Result& result) {
  const auto run_alone = [&] {
    return context.Admit(CostOf(op), [&] { return Run(context, op, result); });
  };
  const std::optional<Layout> b_columns = MergeableColumns(op, context.sharing->queue.profile());
  if (!b_columns) return run_alone();

  std::optional<DeviceInput> b;
  std::optional<core::Buffer> x;
  bool solved = false;
  {
    const SolveOptions& options = op.options;
    SolveMerger::Ticket ticket(context.sharing->solves,
                               {op.factorization, options.transpose, options.adjoint,
                                options.allow_failed, options.factor},
                               &context);
    if (ticket.state() == State::kAlone) return run_alone();
    if (ticket.state() == State::kLeading) {
      LINALGD_RETURN_IF_ERROR(run_alone());
      return context.Synchronize();
    }
    LINALGD_ASSIGN_OR_RETURN(b, ToDevice(context, op.b));
    LINALGD_ASSIGN_OR_RETURN(x, core::Buffer::Uninitialized(*context.stream, op.output.type));
    LINALGD_RETURN_IF_ERROR(context.Synchronize());
    const Layout x_columns =
        *AsColumns(x->view().layout, b_columns->shape[0], HoldsVectors(op.b.type(), options));
    LINALGD_RETURN_IF_ERROR(
        ticket.Wait({b->view.With(*b_columns), x->view().With(x_columns)}, context.check_wanted));
    solved = ticket.state() == State::kSolved;
    if (ticket.state() == State::kLeading) {
      LINALGD_ASSIGN_OR_RETURN(solved, Lead(context, op, ticket));
    }
  }
  b.reset();
  if (solved) return Deliver(context, *std::move(x), op.output, result);
  x.reset();
  return run_alone();
}

}  // namespace linalgd::server
