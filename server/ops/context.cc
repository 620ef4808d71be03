#include "server/ops/context.h"

#include "core/array/status_macros.h"

namespace linalgd::server {

absl::Status RunContext::Admit(Cost cost, absl::FunctionRef<absl::Status()> run) {
  if (++queued_ops > kMaxQueuedOps || queued_flops > kMaxQueuedFlops) {
    LINALGD_RETURN_IF_ERROR(Synchronize());
  }
  queued_flops += cost.flops;
  if (!sharing || sharing->queue.IsTiny(cost)) return run();
  return sharing->queue.Run(sharing->tenant, *sharing->time, cost, check_wanted, [&] {
    absl::Status status = run();
    if (sharing->queue.IsLong(cost)) status.Update(Synchronize());
    return status;
  });
}

}  // namespace linalgd::server
