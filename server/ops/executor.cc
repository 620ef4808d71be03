#include "server/ops/executor.h"

#include <new>

#include "core/array/status_macros.h"
#include "server/ops/bind.h"
#include "server/ops/transfer_ops.h"
#include "server/ops/work.h"

namespace linalgd::server {
namespace {

// Made while there is memory, and never destroyed, since calls may outlive main().
const absl::Status* const kHostOutOfMemory =
    new absl::Status(ResourceExhausted("the server's host is out of memory"));

}  // namespace

absl::Status HostOutOfMemory() { return *kHostOutOfMemory; }

Executor::~Executor() {
  context_.window.Close();
  // A shared object is freed in the order of another stream, so this one must be done with it.
  context_.Synchronize().IgnoreError();
}

absl::Status Executor::Execute(const v1::Op& op, v1::Result& result) {
  const Meter::Clock::time_point start = Meter::Clock::now();
  absl::Status status = BindAndRun(op, result);
  context_.meter.CountOp(op.kind_case(), status.code(), Meter::Clock::now() - start);
  return status;
}

absl::Status Executor::BindAndRun(const v1::Op& op, v1::Result& result) {
  try {
    // An upload that this cuts short is reported when its buffer is used.
    if (context_.transfer && !op.has_end_transfer()) EndTransfer(context_).IgnoreError();
    if ((++context_.queued_ops > kMaxQueuedOps || context_.queued_flops > kMaxQueuedFlops) &&
        !op.has_free()) {
      LINALGD_RETURN_IF_ERROR(Synchronize());
    }
    return BindAndVisit({context_.handles, context_.catalog}, op, [&](const auto& bound) {
      context_.queued_flops += Work(bound);
      return Run(context_, bound, result);
    });
  } catch (const std::bad_alloc&) {
    return HostOutOfMemory();
  }
}

}  // namespace linalgd::server
