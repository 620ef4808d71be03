// Large transfers. Each lane is one connection, served by one thread.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/src/transport/retry_policy.h"

namespace linalgd::internal {

// How many connections a transfer of `size` bytes is worth, up to `most`.
int LanesFor(int64_t size, int most);

// Moves `size` bytes by calling `move` on ranges of them, from a thread for each of `lanes`. A
// range whose connection is lost is tried again, with a copy of `retry`. `on_progress`, if set,
// is called from one thread at a time.
absl::Status MoveInRanges(
    int64_t size, int lanes, const RetryPolicy& retry,
    const std::function<void(int64_t done, int64_t total)>& on_progress,
    absl::FunctionRef<absl::Status(int lane, int64_t offset, int64_t size)> move);

}  // namespace linalgd::internal
