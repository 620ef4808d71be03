// The ops that open and end a transfer. None of them waits for the client.

#include <utility>

#include "core/array/status_macros.h"
#include "core/ops/array_ops.h"
#include "proto/convert.h"
#include "server/ops/executor.h"

namespace linalgd::server {

absl::Status Executor::Run(const v1::BeginWriteOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const core::MutableView view,
                           handles_.Writable("destination", op.destination()));
  Transfer transfer{.destination = view, .handle = op.destination().handle()};
  if (!view.layout.IsContiguous()) {
    LINALGD_ASSIGN_OR_RETURN(transfer.staging, core::Buffer::Uninitialized(*stream_, view.type()));
  }
  std::byte* const data = transfer.staging ? transfer.staging->view().data() : view.data();
  const size_t size = ByteCount(view.dtype, view.shape());
  result.set_transfer_id(window_.OpenForWrite(*stream_, {data, size}));
  transfer_ = std::move(transfer);
  return absl::OkStatus();
}

absl::Status Executor::Run(const v1::BeginReadOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const core::View view, handles_.Readable("source", op.source()));
  Transfer transfer;
  if (!view.layout.IsContiguous()) {
    LINALGD_ASSIGN_OR_RETURN(transfer.staging, core::Clone(*stream_, view));
  }
  const std::byte* const data = transfer.staging ? transfer.staging->view().data() : view.data();
  const size_t size = ByteCount(view.dtype, view.shape());
  result.set_transfer_id(window_.OpenForRead(*stream_, {data, size}));
  transfer_ = std::move(transfer);
  return absl::OkStatus();
}

absl::Status Executor::EndTransfer() {
  if (!transfer_) {
    return wire::WithReason(v1::REASON_INCOMPLETE_TRANSFER,
                            FailedPrecondition("no transfer is open: any later op ends one"));
  }
  const int64_t written = window_.Close();
  const Transfer transfer = *std::exchange(transfer_, std::nullopt);
  if (!transfer.destination) return absl::OkStatus();

  const core::MutableView& view = *transfer.destination;
  absl::Status status;
  if (const int64_t size = ByteCount(view.dtype, view.shape()); written < size) {
    status =
        wire::WithReason(v1::REASON_INCOMPLETE_TRANSFER,
                         FailedPrecondition("the upload to handle ", transfer.handle, " needs ",
                                            size, " bytes, but ", written, " came"));
  } else if (transfer.staging) {
    status = core::Copy(*stream_, transfer.staging->view(), view);
  }
  if (status.ok()) {
    handles_.MarkWritten(transfer.handle, view.layout);
  } else {
    handles_.MarkCut(transfer.handle, view.layout);
  }
  return status;
}

}  // namespace linalgd::server
