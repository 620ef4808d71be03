#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"

namespace linalgd::server {

// What a call or an op fails with after std::bad_alloc. Returning it allocates nothing.
absl::Status HostOutOfMemory();

// The one place where ops are executed: it binds each of a session's ops and runs it on the
// session's stream. An op that is refused changes nothing.
//
// Not thread-safe: Session uses it from one thread at a time.
class Executor {
 public:
  // `stream` is one of `device`. The arguments passed by reference must outlive it.
  Executor(core::Device& device, std::unique_ptr<core::Stream> stream, Catalog& catalog,
           TransferWindow& window, Meter& meter, std::optional<Sharing> sharing,
           std::function<absl::Status()> check_wanted)
      : context_{device,
                 std::move(stream),
                 catalog,
                 window,
                 meter,
                 std::move(sharing),
                 std::move(check_wanted)} {}
  // Waits for the queued work, and frees what the session holds.
  ~Executor();

  // Queues the op's work, and fills in `result`, which is empty. Does not throw.
  absl::Status Execute(const v1::Op& op, v1::Result& result);
  absl::Status Synchronize() { return context_.Synchronize(); }

 private:
  absl::Status BindAndRun(const v1::Op& op, v1::Result& result);

  RunContext context_;
};

}  // namespace linalgd::server
