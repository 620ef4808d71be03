#include "server/ops/output.h"

#include <memory>
#include <utility>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

absl::StatusOr<bool> AsksForNumbers(v1::Encoding encoding) {
  switch (encoding) {
    case v1::ENCODING_UNSPECIFIED:
    case v1::ENCODING_NUMBERS:
      return true;
    case v1::ENCODING_BYTES:
      return false;
    default:  // A client may send any number. A test checks that no declared one ends up here.
      return InvalidArgument("encoding ", encoding, " is unknown");
  }
}

absl::StatusOr<InReply> BindReply(const ArrayType& type, v1::Encoding encoding) {
  LINALGD_ASSIGN_OR_RETURN(const bool asks_for_numbers, AsksForNumbers(encoding));
  const InReply target = {asks_for_numbers && !type.dtype.is_opaque()};
  const int64_t size = ReplyBytes(type, target);
  if (size > wire::kMaxResultBytes) {
    return ResourceExhausted("the result takes ", size, " bytes, but one that comes back may take ",
                             wire::kMaxResultBytes, "; send it to a new_handle and use BeginRead");
  }
  return target;
}

// Delivers `value` to each kind of target.
struct Delivery {
  absl::Status operator()(NewHandle target) const {
    Store(context, {std::make_shared<core::Buffer>(std::move(value))}, target, result);
    return absl::OkStatus();
  }
  absl::Status operator()(const TargetView& target) const {
    return Overwrite(context, target, [&](const core::MutableView& view) {
      return core::Copy(*context.stream, value.view(), view);
    });
  }
  absl::Status operator()(InReply target) const {
    return Download(context, value.view(), target, result);
  }

  RunContext& context;
  core::Buffer& value;
  v1::Result& result;
};

}  // namespace

Output::Output(ArrayType result_type, Target result_target)
    : type(std::move(result_type)), target(std::move(result_target)) {}
Output::Output(Output&& other) noexcept = default;
Output::~Output() = default;

int64_t ReplyBytes(const ArrayType& type, InReply target) {
  // In a list a float takes 8 bytes, and an integer up to 2 more than it has.
  const int64_t listed = type.dtype.is_complex() ? 16
                         : type.dtype.is_float() ? 8
                                                 : type.dtype.size() + 2;
  return ElementCount(type.shape) * (target.as_numbers ? listed : type.dtype.size());
}

absl::StatusOr<NewHandle> BindNewHandle(const BindContext& context, uint64_t handle) {
  LINALGD_RETURN_IF_ERROR(context.handles.CheckNew({handle}));
  return NewHandle{handle};
}

absl::StatusOr<TargetView> BindTargetView(const BindContext& context, const char* name,
                                          const v1::View& view) {
  LINALGD_ASSIGN_OR_RETURN(core::MutableView elements, context.handles.Writable(name, view));
  return TargetView{view.handle(), std::move(elements)};
}

absl::StatusOr<Output> BindOutput(const BindContext& context, absl::StatusOr<ArrayType> type,
                                  const v1::Output& output, ViewCheck check_view) {
  LINALGD_RETURN_IF_ERROR(type.status());
  switch (output.target_case()) {
    case v1::Output::kNewHandle: {
      LINALGD_ASSIGN_OR_RETURN(const NewHandle target, BindNewHandle(context, output.new_handle()));
      return Output{*std::move(type), target};
    }
    case v1::Output::kView: {
      LINALGD_ASSIGN_OR_RETURN(TargetView target, BindTargetView(context, "output", output.view()));
      LINALGD_RETURN_IF_ERROR(check_view(*type, target.view.type()));
      return Output{*std::move(type), std::move(target)};
    }
    case v1::Output::kEncoding:
    case v1::Output::TARGET_NOT_SET: {
      LINALGD_ASSIGN_OR_RETURN(const InReply target, BindReply(*type, output.encoding()));
      return Output{*std::move(type), target};
    }
  }
  return absl::InternalError("output has a target that this server does not handle");
}

absl::Status Deliver(RunContext& context, absl::StatusOr<core::Buffer> value, const Output& output,
                     v1::Result& result) {
  LINALGD_RETURN_IF_ERROR(value.status());
  return std::visit(Delivery{context, *value, result}, output.target);
}

void Store(RunContext& context, Object object, NewHandle target, v1::Result& result) {
  context.handles.Insert(target.handle, std::move(object), /*shared=*/false, *result.add_objects());
}

absl::Status Download(RunContext& context, const core::View& value, InReply target,
                      v1::Result& result) {
  v1::Tensor& tensor = *result.mutable_tensor();
  wire::SetType(value.type(), tensor);
  tensor.mutable_data()->resize(ByteCount(value.dtype, value.shape()));
  LINALGD_RETURN_IF_ERROR(
      core::ToHost(*context.stream, value, wire::AsWritableBytes(*tensor.mutable_data())));
  context.meter.CountBytes(Meter::Direction::kDownload, std::ssize(tensor.data()));
  if (target.as_numbers) wire::ListNumbers(value.dtype, tensor);
  return absl::OkStatus();
}

absl::Status Overwrite(RunContext& context, const TargetView& target,
                       absl::FunctionRef<absl::Status(const core::MutableView&)> write) {
  LINALGD_RETURN_IF_ERROR(write(target.view));
  context.handles.MarkWritten(target.handle, target.view.layout);
  return absl::OkStatus();
}

}  // namespace linalgd::server
