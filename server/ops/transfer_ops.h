// The ops that open and end a transfer. None of them waits for the client.
// bind.h has the contract of Bind and Run.
#pragma once

#include "absl/status/statusor.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"
#include "server/ops/output.h"

namespace linalgd::server {

struct BoundBeginWrite {
  TargetView destination;
};
absl::StatusOr<BoundBeginWrite> Bind(const BindContext& context, const v1::BeginWriteOp& op);
absl::Status Run(RunContext& context, const BoundBeginWrite& op, v1::Result& result);

struct BoundBeginRead {
  core::View source;
};
absl::StatusOr<BoundBeginRead> Bind(const BindContext& context, const v1::BeginReadOp& op);
absl::Status Run(RunContext& context, const BoundBeginRead& op, v1::Result& result);

struct BoundEndTransfer {};
absl::StatusOr<BoundEndTransfer> Bind(const BindContext& context, const v1::EndTransferOp& op);
absl::Status Run(RunContext& context, const BoundEndTransfer& op, v1::Result& result);

// Fails if no transfer is open, or if it is a write with bytes missing.
absl::Status EndTransfer(RunContext& context);

}  // namespace linalgd::server
