#include "server/ops/transfer_ops.h"

#include <utility>

#include "core/array/op_rules.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::server {

absl::StatusOr<BoundBeginWrite> Bind(const BindContext& context, const v1::BeginWriteOp& op) {
  LINALGD_ASSIGN_OR_RETURN(TargetView destination,
                           BindTargetView(context, "destination", op.destination()));
  return BoundBeginWrite{std::move(destination)};
}

absl::Status Run(RunContext& context, const BoundBeginWrite& op, v1::Result& result) {
  const core::MutableView& view = op.destination.view;
  LINALGD_ASSIGN_OR_RETURN(const uint64_t id, context.window.OpenForWrite(*context.stream, view));
  context.transfer = OpenTransfer{.destination = view, .handle = op.destination.handle};
  result.set_transfer_id(id);
  return absl::OkStatus();
}

absl::StatusOr<BoundBeginRead> Bind(const BindContext& context, const v1::BeginReadOp& op) {
  LINALGD_ASSIGN_OR_RETURN(core::View source, context.handles.Readable("source", op.source()));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(source.shape()));
  return BoundBeginRead{std::move(source)};
}

absl::Status Run(RunContext& context, const BoundBeginRead& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const uint64_t id,
                           context.window.OpenForRead(*context.stream, op.source));
  context.transfer = OpenTransfer{};
  result.set_transfer_id(id);
  return absl::OkStatus();
}

absl::StatusOr<BoundEndTransfer> Bind(const BindContext& /*context*/,
                                      const v1::EndTransferOp& /*op*/) {
  return BoundEndTransfer{};
}

absl::Status Run(RunContext& context, const BoundEndTransfer& /*op*/, v1::Result& /*result*/) {
  return EndTransfer(context);
}

absl::Status EndTransfer(RunContext& context) {
  if (!context.transfer) {
    return wire::WithReason(v1::REASON_INCOMPLETE_TRANSFER,
                            FailedPrecondition("no transfer is open: any later op ends one"));
  }
  const int64_t written = context.window.Close();
  const OpenTransfer transfer = *std::exchange(context.transfer, std::nullopt);
  if (!transfer.destination) return absl::OkStatus();

  const core::MutableView& view = *transfer.destination;
  if (const int64_t size = ByteCount(view.dtype, view.shape()); written < size) {
    context.handles.MarkIncomplete(transfer.handle, view.layout);
    return wire::WithReason(v1::REASON_INCOMPLETE_TRANSFER,
                            FailedPrecondition("the upload to handle ", transfer.handle, " needs ",
                                               size, " bytes, but ", written, " came"));
  }
  context.handles.MarkWritten(transfer.handle, view.layout);
  return absl::OkStatus();
}

}  // namespace linalgd::server
