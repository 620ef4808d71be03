// The row-major bytes of a view of the caller's memory. Where they lie in that order, they are used
// in place. Otherwise they pass through a buffer of a few MiB.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "linalgd/host_view.h"

namespace linalgd::internal {

// Hands the `size` bytes from `offset` to `send`, in one piece or several.
absl::Status SendBytes(
    const HostView& source, int64_t offset, int64_t size,
    absl::FunctionRef<absl::Status(int64_t offset, absl::Span<const std::byte> bytes)> send);

// Has `receive` fill in those bytes.
absl::Status ReceiveBytes(
    const MutableHostView& destination, int64_t offset, int64_t size,
    absl::FunctionRef<absl::Status(int64_t offset, absl::Span<std::byte> room)> receive);

}  // namespace linalgd::internal
