#include "server/ops/update_ops.h"

#include <utility>

#include "core/array/op_rules.h"
#include "core/array/status_macros.h"

namespace linalgd::server {

absl::StatusOr<BoundUpdate> Bind(const BindContext& context, const v1::UpdateOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, context.handles.Factorization(op.factorization()));
  UpdateOptions options{.downdate = op.downdate()};
  if (op.has_vectors()) options.vectors = op.vectors();
  LINALGD_ASSIGN_OR_RETURN(Input v, BindInput(context, "v", op.v()));
  LINALGD_ASSIGN_OR_RETURN(FactorizationType type, UpdateResult(f->type(), v.type(), options));
  LINALGD_ASSIGN_OR_RETURN(const NewHandle target, BindNewHandle(context, op.new_handle()));
  return BoundUpdate{f, std::move(v), options, std::move(type), target};
}

absl::Status Run(RunContext& context, const BoundUpdate& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput v, ToDevice(context, op.v));
  LINALGD_ASSIGN_OR_RETURN(auto f, op.factorization->Update(*context.stream, v.view, op.options));
  Store(context, {.factorization = std::move(f)}, op.target, result);
  return absl::OkStatus();
}

absl::StatusOr<BoundAppend> Bind(const BindContext& context, const v1::AppendOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, context.handles.Factorization(op.factorization()));
  LINALGD_ASSIGN_OR_RETURN(Input columns, BindInput(context, "columns", op.columns()));
  LINALGD_ASSIGN_OR_RETURN(Input corner, BindInput(context, "corner", op.corner()));
  LINALGD_ASSIGN_OR_RETURN(FactorizationType type,
                           AppendResult(f->type(), columns.type(), corner.type()));
  LINALGD_ASSIGN_OR_RETURN(const NewHandle target, BindNewHandle(context, op.new_handle()));
  return BoundAppend{f, std::move(columns), std::move(corner), std::move(type), target};
}

absl::Status Run(RunContext& context, const BoundAppend& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput columns, ToDevice(context, op.columns));
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput corner, ToDevice(context, op.corner));
  LINALGD_ASSIGN_OR_RETURN(auto f,
                           op.factorization->Append(*context.stream, columns.view, corner.view));
  Store(context, {.factorization = std::move(f)}, op.target, result);
  return absl::OkStatus();
}

}  // namespace linalgd::server
