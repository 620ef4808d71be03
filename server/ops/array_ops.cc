#include "server/ops/array_ops.h"

#include <utility>
#include <variant>

#include "core/array/op_rules.h"
#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"
#include "proto/convert.h"

namespace linalgd::server {
namespace {

// `op` is a ReduceOp or a MeanOp.
template <typename Message>
absl::StatusOr<BoundReduce> BindReduce(const BindContext& context, ReduceKind kind,
                                       const Message& op, Shape axes) {
  LINALGD_ASSIGN_OR_RETURN(Input x, BindInput(context, "x", op.x()));
  if (op.has_axis() && !axes.empty())
    return InvalidArgument("only one of axis and axes may be set");
  if (op.has_axis()) axes = {op.axis()};
  LINALGD_ASSIGN_OR_RETURN(
      Output output, BindOutput(context, ReduceAxesResult(kind, x.type(), axes), op.output()));
  return BoundReduce{kind, std::move(x), std::move(axes), std::move(output)};
}

}  // namespace

absl::StatusOr<BoundCreateBuffer> Bind(const BindContext& context, const v1::CreateBufferOp& op) {
  LINALGD_ASSIGN_OR_RETURN(ArrayType type, wire::TypeOf(op));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(type.shape));
  v1::Output target;
  target.set_new_handle(op.new_handle());
  LINALGD_ASSIGN_OR_RETURN(Output output, BindOutput(context, std::move(type), target));
  return BoundCreateBuffer{std::move(output)};
}

absl::Status Run(RunContext& context, const BoundCreateBuffer& op, v1::Result& result) {
  return Deliver(context, core::Buffer::Zeros(*context.stream, op.output.type), op.output, result);
}

absl::StatusOr<BoundFill> Bind(const BindContext& context, const v1::FillOp& op) {
  LINALGD_ASSIGN_OR_RETURN(Scalar value, wire::FromWire(op.value()));
  LINALGD_ASSIGN_OR_RETURN(TargetView x, BindTargetView(context, "x", op.x()));
  LINALGD_RETURN_IF_ERROR(value.Encode(x.view.dtype).status());
  return BoundFill{std::move(x), std::move(value)};
}

absl::Status Run(RunContext& context, const BoundFill& op, v1::Result& /*result*/) {
  return Overwrite(context, op.x, [&](const core::MutableView& x) {
    return core::Fill(*context.stream, x, op.value);
  });
}

absl::StatusOr<BoundScal> Bind(const BindContext& context, const v1::ScalOp& op) {
  if (!op.has_alpha()) return InvalidArgument("alpha is missing");
  LINALGD_RETURN_IF_ERROR(context.handles.Readable("x", op.x()).status());
  LINALGD_ASSIGN_OR_RETURN(core::MutableView x, context.handles.Writable("x", op.x()));
  LINALGD_RETURN_IF_ERROR(CheckScal(x.type()));
  return BoundScal{std::move(x), op.alpha()};
}

absl::Status Run(RunContext& context, const BoundScal& op, v1::Result& /*result*/) {
  return core::Scal(*context.stream, op.x, op.alpha);
}

absl::StatusOr<BoundCopy> Bind(const BindContext& context, const v1::CopyOp& op) {
  LINALGD_ASSIGN_OR_RETURN(Input source, BindInput(context, "source", op.source()));
  const ArrayType from = source.type();
  ArrayType to = from;
  const bool names_dtype = op.dtype() != v1::DATA_TYPE_UNSPECIFIED;
  if (names_dtype) {
    const int64_t opaque_size = op.dtype() == v1::DATA_TYPE_OPAQUE ? from.dtype.size() : 0;
    LINALGD_ASSIGN_OR_RETURN(to.dtype, wire::FromWire(op.dtype(), opaque_size));
  }
  // A view is checked below, and a reply without a cast has a tighter limit of its own.
  if (op.output().has_new_handle() || (to.dtype != from.dtype && !op.output().has_view())) {
    LINALGD_RETURN_IF_ERROR(CheckCopy(from, to));
  }
  const auto check_view = [&](const ArrayType& result, const ArrayType& view) {
    if (names_dtype && result.dtype != view.dtype) {
      return InvalidArgument("dtype is ", result.dtype.name(), ", but output is ",
                             view.dtype.name());
    }
    return CheckCopy(from, view);
  };
  LINALGD_ASSIGN_OR_RETURN(Output output,
                           BindOutput(context, std::move(to), op.output(), check_view));
  return BoundCopy{std::move(source), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundCopy& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(DeviceInput source, ToDevice(context, op.source));
  if (const auto* target = std::get_if<TargetView>(&op.output.target)) {
    return Overwrite(context, *target, [&](const core::MutableView& view) {
      return core::Copy(*context.stream, source.view, view);
    });
  }
  // Without a cast, an upload is already a new buffer, and a reply needs none.
  if (op.output.type.dtype == source.view.dtype) {
    if (source.upload) return Deliver(context, *std::move(source.upload), op.output, result);
    if (const auto* target = std::get_if<InReply>(&op.output.target)) {
      return Download(context, source.view, *target, result);
    }
  }
  return Deliver(context, core::Clone(*context.stream, source.view, op.output.type.dtype),
                 op.output, result);
}

absl::StatusOr<BoundMap> Bind(const BindContext& context, const v1::MapOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const MapKind kind, wire::FromWire(op.kind()));
  std::optional<DType> cast;
  if (op.dtype() != v1::DATA_TYPE_UNSPECIFIED) {
    LINALGD_ASSIGN_OR_RETURN(cast, wire::FromWire(op.dtype(), 0));
  }
  const std::pair<const char*, const v1::Operand*> fields[] = {
      {"a", &op.a()}, {"b", &op.b()}, {"c", &op.c()}};
  const size_t count = op.has_c() ? 3 : op.has_b() ? 2 : 1;
  std::vector<Input> operands(count);
  absl::InlinedVector<ArrayType, 3> types;
  for (size_t i = 0; i < count; ++i) {
    LINALGD_ASSIGN_OR_RETURN(operands[i], BindInput(context, fields[i].first, *fields[i].second));
    types.push_back(operands[i].type());
  }
  LINALGD_ASSIGN_OR_RETURN(Output output, BindOutput(context, MapOperandsResult(kind, types, cast),
                                                     op.output(), CheckMapOutput));
  return BoundMap{kind, std::move(operands), cast, std::move(output)};
}

absl::Status Run(RunContext& context, const BoundMap& op, v1::Result& result) {
  core::MapCall call = {.kind = op.kind, .cast = op.cast};
  std::optional<core::Buffer> uploads[3];
  for (size_t i = 0; i < op.operands.size(); ++i) {
    LINALGD_ASSIGN_OR_RETURN(DeviceInput operand, ToDevice(context, op.operands[i]));
    call.operands.push_back(std::move(operand.view));
    uploads[i] = std::move(operand.upload);
  }
  if (const auto* target = std::get_if<TargetView>(&op.output.target)) {
    return Overwrite(context, *target, [&](const core::MutableView& view) {
      return core::MapInto(*context.stream, std::move(call), view);
    });
  }
  return Deliver(context, core::Map(*context.stream, std::move(call)), op.output, result);
}

absl::StatusOr<BoundReduce> Bind(const BindContext& context, const v1::ReduceOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const ReduceKind kind, wire::FromWire(op.kind()));
  return BindReduce(context, kind, op, {op.axes().begin(), op.axes().end()});
}

absl::StatusOr<BoundReduce> Bind(const BindContext& context, const v1::MeanOp& op) {
  return BindReduce(context, ReduceKind::kMean, op, {});
}

absl::Status Run(RunContext& context, const BoundReduce& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput x, ToDevice(context, op.x));
  return Deliver(context, core::ReduceAxes(*context.stream, op.kind, x.view, op.axes), op.output,
                 result);
}

absl::StatusOr<BoundMatmul> Bind(const BindContext& context, const v1::MatmulOp& op) {
  LINALGD_ASSIGN_OR_RETURN(Input a, BindInput(context, "a", op.a()));
  LINALGD_ASSIGN_OR_RETURN(Input b, BindInput(context, "b", op.b()));
  LINALGD_ASSIGN_OR_RETURN(Output output,
                           BindOutput(context, MatmulResult(a.type(), b.type()), op.output()));
  return BoundMatmul{std::move(a), std::move(b), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundMatmul& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput a, ToDevice(context, op.a));
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput b, ToDevice(context, op.b));
  return Deliver(context, core::Matmul(*context.stream, a.view, b.view), op.output, result);
}

}  // namespace linalgd::server
