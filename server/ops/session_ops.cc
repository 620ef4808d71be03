#include "server/ops/session_ops.h"

namespace linalgd::server {

absl::StatusOr<BoundFree> Bind(const BindContext& /*context*/, const v1::FreeOp& op) {
  return BoundFree{op.handles()};
}

absl::Status Run(RunContext& context, const BoundFree& op, v1::Result& /*result*/) {
  absl::Status status;
  for (const uint64_t handle : op.handles) {
    // A shared object is freed in the order of another stream, so this one must be done with it.
    if (context.handles.IsShared(handle)) status.Update(context.Synchronize());
    context.replays.Forget(handle);
    context.handles.Erase(handle);
  }
  return status;
}

absl::StatusOr<BoundSynchronize> Bind(const BindContext& /*context*/,
                                      const v1::SynchronizeOp& /*op*/) {
  return BoundSynchronize{};
}

absl::Status Run(RunContext& context, const BoundSynchronize& /*op*/, v1::Result& /*result*/) {
  return context.Synchronize();
}

absl::StatusOr<BoundAcknowledgeError> Bind(const BindContext& /*context*/,
                                           const v1::AcknowledgeErrorOp& /*op*/) {
  return BoundAcknowledgeError{};
}

absl::Status Run(RunContext& /*context*/, const BoundAcknowledgeError& /*op*/,
                 v1::Result& /*result*/) {
  return absl::OkStatus();
}

}  // namespace linalgd::server
