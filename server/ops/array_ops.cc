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
                                       const Message& op) {
  LINALGD_ASSIGN_OR_RETURN(Input x, BindInput(context, "x", op.x()));
  std::optional<int64_t> axis;
  if (op.has_axis()) axis = op.axis();
  LINALGD_ASSIGN_OR_RETURN(Output output,
                           BindOutput(context, ReduceResult(kind, x.type(), axis), op.output()));
  return BoundReduce{kind, std::move(x), axis, std::move(output)};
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
  LINALGD_ASSIGN_OR_RETURN(Input a, BindInput(context, "a", op.a()));
  std::optional<Input> b;
  if (op.has_b()) {
    LINALGD_ASSIGN_OR_RETURN(b, BindInput(context, "b", op.b()));
  }
  absl::StatusOr<ArrayType> type =
      MapResult(kind, a.type(), b ? std::optional(b->type()) : std::nullopt);
  LINALGD_ASSIGN_OR_RETURN(Output output,
                           BindOutput(context, std::move(type), op.output(), CheckMapOutput));
  return BoundMap{kind, std::move(a), std::move(b), std::move(output)};
}

absl::Status Run(RunContext& context, const BoundMap& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput a, ToDevice(context, op.a));
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput b, op.b ? ToDevice(context, *op.b) : DeviceInput{});
  const std::optional<core::View> second = op.b ? std::optional(b.view) : std::nullopt;
  if (const auto* target = std::get_if<TargetView>(&op.output.target)) {
    return Overwrite(context, *target, [&](const core::MutableView& view) {
      return core::MapInto(*context.stream, op.kind, a.view, second, view);
    });
  }
  return Deliver(context, core::Map(*context.stream, op.kind, a.view, second), op.output, result);
}

absl::StatusOr<BoundReduce> Bind(const BindContext& context, const v1::ReduceOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const ReduceKind kind, wire::FromWire(op.kind()));
  return BindReduce(context, kind, op);
}

absl::StatusOr<BoundReduce> Bind(const BindContext& context, const v1::MeanOp& op) {
  return BindReduce(context, ReduceKind::kMean, op);
}

absl::Status Run(RunContext& context, const BoundReduce& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const DeviceInput x, ToDevice(context, op.x));
  return Deliver(context, core::Reduce(*context.stream, op.kind, x.view, op.axis), op.output,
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
