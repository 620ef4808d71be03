// What the two halves of an op may use.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "server/objects/catalog.h"
#include "server/objects/handle_table.h"
#include "server/ops/transfer_window.h"
#include "server/telemetry/meter.h"

namespace linalgd::server {

// Binding only reads, and has no way to reach a stream.
struct BindContext {
  const HandleTable& handles;
  const Catalog& catalog;
};

// A transfer between its BeginWrite or BeginRead and the session's next op.
struct OpenTransfer {
  std::optional<core::MutableView> destination;  // Set for a write.
  uint64_t handle = 0;
};

// The state of one session that running an op changes. Not thread-safe.
struct RunContext {
  absl::Status Synchronize() {
    queued_ops = 0;
    queued_flops = 0;
    return window.BetweenChunks([&] { return stream->Synchronize(); });
  }

  core::Device& device;
  const std::unique_ptr<core::Stream> stream;  // Before the buffers, which are freed on it.
  Catalog& catalog;
  TransferWindow& window;
  Meter& meter;
  HandleTable handles{catalog.handles_held()};
  std::optional<OpenTransfer> transfer;
  // Since the last Synchronize.
  int queued_ops = 0;
  double queued_flops = 0;
};

}  // namespace linalgd::server
