#include "server/ops/factorization_ops.h"

#include <utility>

#include "core/array/op_rules.h"
#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "proto/convert.h"

namespace linalgd::server {
namespace {

absl::StatusOr<core::Buffer> Explained(absl::StatusOr<core::Buffer> value) {
  if (value.ok()) return value;
  return WithFailureReason(value.status());
}

}  // namespace

// The core returns FAILED_PRECONDITION only for matrices that did not factorize.
absl::Status WithFailureReason(const absl::Status& status) {
  if (!absl::IsFailedPrecondition(status)) return status;
  return wire::WithReason(v1::REASON_FAILED_FACTORIZATION, status);
}

absl::StatusOr<BoundFactorize> Bind(const BindContext& context, const v1::FactorizeOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const Method method, wire::FromWire(op.method()));
  LINALGD_ASSIGN_OR_RETURN(Input a, BindInput(context, "a", op.a()));
  FactorizeOptions options{.values_only = op.values_only(), .from_triangle = op.from_triangle()};
  if (op.has_tolerance()) options.tolerance = op.tolerance();
  LINALGD_ASSIGN_OR_RETURN(FactorizationType type, FactorizeResult(method, a.type(), options));
  LINALGD_ASSIGN_OR_RETURN(const NewHandle target, BindNewHandle(context, op.new_handle()));
  return BoundFactorize{std::move(a), options, std::move(type), target};
}

absl::Status Run(RunContext& context, const BoundFactorize& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput a, ToDevice(context, op.a));
  LINALGD_ASSIGN_OR_RETURN(
      auto f, core::Factorization::Compute(*context.stream, op.type.method, a.view, op.options));
  Store(context, {.factorization = std::move(f)}, op.target, result);
  return absl::OkStatus();
}

absl::StatusOr<BoundInfo> Bind(const BindContext& context, const v1::InfoOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, context.handles.Factorization(op.factorization()));
  LINALGD_ASSIGN_OR_RETURN(Output output, BindOutput(context, f->Info().type(), op.output()));
  return BoundInfo{f, std::move(output)};
}

absl::Status Run(RunContext& context, const BoundInfo& op, v1::Result& result) {
  return Deliver(context, core::Clone(*context.stream, op.factorization->Info()), op.output,
                 result);
}

absl::StatusOr<BoundSolve> Bind(const BindContext& context, const v1::SolveOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, context.handles.Factorization(op.factorization()));
  SolveOptions options{
      .transpose = op.transpose(), .allow_failed = op.allow_failed(), .adjoint = op.adjoint()};
  if (op.has_vectors()) options.vectors = op.vectors();
  if (op.factor() != v1::PART_UNSPECIFIED) {
    LINALGD_ASSIGN_OR_RETURN(options.factor, wire::FromWire(op.factor()));
  }
  LINALGD_ASSIGN_OR_RETURN(Input b, BindInput(context, "b", op.b()));
  LINALGD_ASSIGN_OR_RETURN(
      Output output, BindOutput(context, SolveResult(f->type(), b.type(), options), op.output()));
  return BoundSolve{f, std::move(b), options, std::move(output)};
}

absl::Status Run(RunContext& context, const BoundSolve& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput b, ToDevice(context, op.b));
  auto x = op.factorization->Solve(*context.stream, b.view, op.options, context.checks);
  return Deliver(context, Explained(std::move(x)), op.output, result);
}

absl::StatusOr<BoundExtract> Bind(const BindContext& context, const v1::ExtractOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, context.handles.Factorization(op.factorization()));
  LINALGD_ASSIGN_OR_RETURN(const Part part, wire::FromWire(op.part()));
  LINALGD_ASSIGN_OR_RETURN(Output output,
                           BindOutput(context, ExtractResult(f->type(), part), op.output()));
  return BoundExtract{f, part, op.allow_failed(), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundExtract& op, v1::Result& result) {
  auto part = op.factorization->Extract(*context.stream, op.part, op.allow_failed, context.checks);
  return Deliver(context, Explained(std::move(part)), op.output, result);
}

absl::StatusOr<BoundLogdet> Bind(const BindContext& context, const v1::LogdetOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, context.handles.Factorization(op.factorization()));
  LINALGD_ASSIGN_OR_RETURN(Output output,
                           BindOutput(context, LogdetResult(f->type()), op.output()));
  return BoundLogdet{f, op.allow_failed(), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundLogdet& op, v1::Result& result) {
  auto logdet = op.factorization->Logdet(*context.stream, op.allow_failed, context.checks);
  return Deliver(context, Explained(std::move(logdet)), op.output, result);
}

absl::StatusOr<BoundRcond> Bind(const BindContext& context, const v1::RcondOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, context.handles.Factorization(op.factorization()));
  LINALGD_ASSIGN_OR_RETURN(Output output, BindOutput(context, RcondResult(f->type()), op.output()));
  return BoundRcond{f, std::move(output)};
}

absl::Status Run(RunContext& context, const BoundRcond& op, v1::Result& result) {
  return Deliver(context, op.factorization->Rcond(*context.stream), op.output, result);
}

}  // namespace linalgd::server
