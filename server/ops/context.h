// What the two halves of an op may use.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "server/objects/catalog.h"
#include "server/objects/handle_table.h"
#include "server/ops/program/replay_cache.h"
#include "server/ops/sharing/device_queue.h"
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

class SolveMerger;

// How a session shares its device with the others.
struct Sharing {
  DeviceQueue& queue;
  std::shared_ptr<TenantShare> tenant;
  SolveMerger& solves;                                                // The tenant's.
  std::shared_ptr<DeviceTime> time = std::make_shared<DeviceTime>();  // The session's.
};

// The state of one session that running an op changes. Not thread-safe.
struct RunContext {
  // Work that a device has been given cannot be cancelled or made to give way, so beyond either of
  // these the next op waits for it. CUDA would block at about twice as many launches, and the flops
  // take the fastest GPUs a millisecond.
  static constexpr int kMaxQueuedOps = 512;
  static constexpr double kMaxQueuedFlops = 6e10;

  // Calls `run`, which queues work of that cost, once the device's queue allows it. Waits for the
  // work if it is long. Calls do not nest.
  absl::Status Admit(Cost cost, absl::FunctionRef<absl::Status()> run);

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
  // Without it every op starts at once.
  std::optional<Sharing> sharing = std::nullopt;
  // Fails once nobody wants the running op any more. An op that waits polls it.
  std::function<absl::Status()> check_wanted = absl::OkStatus;
  HandleTable handles{catalog.handles_held()};
  std::optional<OpenTransfer> transfer;
  const DeviceProfile profile = sharing ? sharing->queue.profile() : DeviceProfile::Of(device);
  ReplayCache replays{*stream};  // After the handles, whose programs it refers to.
  // Set while a step of a program runs that need not wait for its checks.
  core::DeferredChecks* checks = nullptr;
  // Whether a call may have left a fault in the stream, as when the host ran out of memory.
  bool has_unsettled_checks = false;
  // Since the last Synchronize.
  int queued_ops = 0;
  double queued_flops = 0;
};

}  // namespace linalgd::server
