#include "server/ops/executor.h"

#include <new>
#include <type_traits>

#include "core/array/status_macros.h"
#include "server/ops/bind.h"
#include "server/ops/sharing/merged_solve.h"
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
    return BindAndVisit(
        {context_.handles, context_.catalog}, op, [&]<typename Bound>(const Bound& bound) {
          const auto run = [&] { return Run(context_, bound, result); };
          if constexpr (std::is_same_v<Bound, BoundSolve>) {
            if (context_.sharing && context_.handles.IsShared(op.solve().factorization())) {
              return RunPublishedSolve(context_, bound, result);
            }
          }
          // Nothing may keep a Free from running, and a Call admits each of its steps.
          if constexpr (std::is_same_v<Bound, BoundFree> || std::is_same_v<Bound, BoundCall>) {
            return run();
          } else {
            return context_.Admit(CostOf(bound), run);
          }
        });
  } catch (const std::bad_alloc&) {
    return HostOutOfMemory();
  }
}

}  // namespace linalgd::server
