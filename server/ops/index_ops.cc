#include "server/ops/index_ops.h"

#include <utility>

#include "core/array/status_macros.h"
#include "core/ops/index.h"
#include "core/ops/random.h"
#include "core/ops/reduce.h"
#include "core/ops/sort.h"
#include "proto/convert.h"

namespace linalgd::server {
namespace {

absl::StatusOr<std::vector<Input>> BindIndices(
    const BindContext& context, const google::protobuf::RepeatedPtrField<v1::Operand>& operands) {
  if (operands.size() > kMaxRank)
    return InvalidArgument("there are at most ", kMaxRank, " index arrays, not ", operands.size());
  std::vector<Input> indices;
  for (const v1::Operand& operand : operands) {
    LINALGD_ASSIGN_OR_RETURN(indices.emplace_back(), BindInput(context, "indices", operand));
  }
  return indices;
}

std::vector<ArrayType> TypesOf(const std::vector<Input>& inputs) {
  std::vector<ArrayType> types;
  types.reserve(inputs.size());
  for (const Input& input : inputs) types.push_back(input.type());
  return types;
}

// The views live as long as `held`.
absl::StatusOr<std::vector<core::View>> IndicesToDevice(RunContext& context,
                                                        const std::vector<Input>& indices,
                                                        std::vector<DeviceInput>& held) {
  std::vector<core::View> views;
  for (const Input& index : indices) {
    LINALGD_ASSIGN_OR_RETURN(held.emplace_back(), ToDevice(context, index));
    views.push_back(held.back().view);
  }
  return views;
}

}  // namespace

absl::StatusOr<BoundScan> Bind(const BindContext& context, const v1::ScanOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const ReduceKind kind, wire::FromWire(op.kind()));
  LINALGD_ASSIGN_OR_RETURN(Input x, BindInput(context, "x", op.x()));
  LINALGD_ASSIGN_OR_RETURN(Output output,
                           BindOutput(context, ScanResult(kind, x.type(), op.axis()), op.output()));
  return BoundScan{kind, std::move(x), op.axis(), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundScan& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput x, ToDevice(context, op.x));
  return Deliver(context, core::Scan(*context.stream, op.kind, x.view, op.axis), op.output, result);
}

absl::StatusOr<BoundSort> Bind(const BindContext& context, const v1::SortOp& op) {
  LINALGD_ASSIGN_OR_RETURN(Input x, BindInput(context, "x", op.x()));
  const SortOptions options = {.descending = op.descending(), .indices = op.indices()};
  LINALGD_ASSIGN_OR_RETURN(
      Output output, BindOutput(context, SortResult(x.type(), op.axis(), options), op.output()));
  return BoundSort{std::move(x), op.axis(), options, std::move(output)};
}

absl::Status Run(RunContext& context, const BoundSort& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput x, ToDevice(context, op.x));
  return Deliver(context, core::Sort(*context.stream, x.view, op.axis, op.options), op.output,
                 result);
}

absl::StatusOr<BoundSearch> Bind(const BindContext& context, const v1::SearchOp& op) {
  LINALGD_ASSIGN_OR_RETURN(Input sorted, BindInput(context, "sorted", op.sorted()));
  LINALGD_ASSIGN_OR_RETURN(Input values, BindInput(context, "values", op.values()));
  LINALGD_ASSIGN_OR_RETURN(
      Output output, BindOutput(context, SearchResult(sorted.type(), values.type()), op.output()));
  return BoundSearch{std::move(sorted), std::move(values), op.right(), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundSearch& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput sorted, ToDevice(context, op.sorted));
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput values, ToDevice(context, op.values));
  return Deliver(context, core::Search(*context.stream, sorted.view, values.view, op.right),
                 op.output, result);
}

absl::StatusOr<BoundTake> Bind(const BindContext& context, const v1::TakeOp& op) {
  LINALGD_ASSIGN_OR_RETURN(Input x, BindInput(context, "x", op.x()));
  LINALGD_ASSIGN_OR_RETURN(std::vector<Input> indices, BindIndices(context, op.indices()));
  LINALGD_ASSIGN_OR_RETURN(
      Output output, BindOutput(context, TakeResult(x.type(), TypesOf(indices)), op.output()));
  return BoundTake{std::move(x), std::move(indices), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundTake& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput x, ToDevice(context, op.x));
  std::vector<DeviceInput> held;
  LINALGD_ASSIGN_OR_RETURN(const std::vector<core::View> indices,
                           IndicesToDevice(context, op.indices, held));
  return Deliver(context, core::Take(*context.stream, x.view, indices, context.checks), op.output,
                 result);
}

absl::StatusOr<BoundPut> Bind(const BindContext& context, const v1::PutOp& op) {
  // What it leaves alone must have been written.
  LINALGD_RETURN_IF_ERROR(context.handles.Readable("x", op.x()).status());
  LINALGD_ASSIGN_OR_RETURN(core::MutableView x, context.handles.Writable("x", op.x()));
  LINALGD_ASSIGN_OR_RETURN(std::vector<Input> indices, BindIndices(context, op.indices()));
  LINALGD_ASSIGN_OR_RETURN(Input values, BindInput(context, "values", op.values()));
  LINALGD_RETURN_IF_ERROR(CheckPut(x.type(), TypesOf(indices), values.type()));
  return BoundPut{std::move(x), std::move(indices), std::move(values)};
}

absl::Status Run(RunContext& context, const BoundPut& op, v1::Result& /*result*/) {
  std::vector<DeviceInput> held;
  LINALGD_ASSIGN_OR_RETURN(const std::vector<core::View> indices,
                           IndicesToDevice(context, op.indices, held));
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput values, ToDevice(context, op.values));
  return core::Put(*context.stream, op.x, indices, values.view, context.checks);
}

absl::StatusOr<BoundCompress> Bind(const BindContext& context, const v1::CompressOp& op) {
  LINALGD_ASSIGN_OR_RETURN(Input mask, BindInput(context, "mask", op.mask()));
  std::optional<Input> x;
  std::optional<ArrayType> type;
  if (op.has_x()) {
    LINALGD_ASSIGN_OR_RETURN(x, BindInput(context, "x", op.x()));
    type = x->type();
  }
  LINALGD_ASSIGN_OR_RETURN(
      Output output,
      BindOutput(context, CompressResult(mask.type(), type, op.count()), op.output()));
  return BoundCompress{std::move(mask), std::move(x), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundCompress& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput mask, ToDevice(context, op.mask));
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput x, op.x ? ToDevice(context, *op.x) : DeviceInput{});
  return Deliver(
      context,
      core::Compress(*context.stream, mask.view, op.x ? std::optional(x.view) : std::nullopt,
                     op.output.type.shape[0], context.checks),
      op.output, result);
}

absl::StatusOr<BoundRandom> Bind(const BindContext& context, const v1::RandomOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const Distribution distribution, wire::FromWire(op.distribution()));
  LINALGD_ASSIGN_OR_RETURN(const DType dtype, wire::FromWire(op.dtype(), 0));
  ArrayType type = {dtype, {op.shape().begin(), op.shape().end()}};
  RandomOptions options = {.seed = op.seed(), .position = op.position()};
  if (op.has_low()) {
    LINALGD_ASSIGN_OR_RETURN(options.low, wire::FromWire(op.low()));
  }
  if (op.has_high()) {
    LINALGD_ASSIGN_OR_RETURN(options.high, wire::FromWire(op.high()));
  }
  LINALGD_RETURN_IF_ERROR(CheckRandom(distribution, type, options).status());
  LINALGD_ASSIGN_OR_RETURN(Output output, BindOutput(context, std::move(type), op.output()));
  return BoundRandom{distribution, std::move(options), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundRandom& op, v1::Result& result) {
  return Deliver(
      context, core::Random(*context.stream, op.distribution, op.output.type, op.options, op.skip),
      op.output, result);
}

}  // namespace linalgd::server
