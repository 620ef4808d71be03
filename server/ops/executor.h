#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "linalgd/v1/ops.pb.h"
#include "server/objects/catalog.h"
#include "server/objects/handle_table.h"
#include "server/ops/transfer_window.h"
#include "server/telemetry/meter.h"

namespace linalgd::server {

// The one place where ops are executed: it turns a session's messages into core calls on its
// stream. An op that is refused changes nothing.
//
// Not thread-safe: Session runs it from one thread at a time.
class Executor {
 public:
  // On the device. With about twice as many launches queued, CUDA would block in its own way.
  static constexpr int kMaxQueuedOps = 512;

  // `stream` is one of `device`. What it is given by reference must outlive it.
  Executor(core::Device& device, std::unique_ptr<core::Stream> stream, Catalog& catalog,
           TransferWindow& window, Meter& meter)
      : device_(device),
        stream_(std::move(stream)),
        catalog_(catalog),
        window_(window),
        meter_(meter) {}
  // Waits for the queued work, and frees what the session holds.
  ~Executor();

  // Queues the op's work, and fills in `result`, which is empty.
  absl::Status Execute(const v1::Op& op, v1::Result& result);
  absl::Status Synchronize();

 private:
  // An operand on the device. `upload` owns the memory of one that came in the message.
  struct Input {
    core::View view;
    std::optional<core::Buffer> upload;
  };

  // The transfer that is open. `staging` stands in for a view with gaps.
  struct Transfer {
    std::optional<core::Buffer> staging;
    std::optional<core::MutableView> destination;  // Set for a write.
    uint64_t handle = 0;
  };

  // executor.cc: from an op to its method, and its inputs and outputs.
  absl::Status Attempt(const v1::Op& op, v1::Result& result);
  absl::Status Dispatch(const v1::Op& op, v1::Result& result);
  absl::StatusOr<Input> Resolve(const char* name, const v1::Operand& operand);
  absl::Status Keep(Object object, uint64_t new_handle, v1::Result& result);
  absl::Status Deliver(absl::StatusOr<core::Buffer> value, const v1::Output& output,
                       v1::Result& result);
  absl::Status SendBack(const core::View& value, v1::Encoding encoding, v1::Result& result);
  // Resolves `target` and calls `write` on it, which must write all of it.
  absl::Status Overwrite(const char* name, const v1::View& target,
                         absl::FunctionRef<absl::Status(const core::MutableView&)> write);

  // compute_ops.cc
  absl::Status Run(const v1::CreateBufferOp& op, v1::Result& result);
  absl::Status Run(const v1::FreeOp& op);
  absl::Status Run(const v1::FillOp& op);
  absl::Status Run(const v1::ScalOp& op);
  absl::Status Run(const v1::MeanOp& op, v1::Result& result);
  absl::Status Run(const v1::CopyOp& op, v1::Result& result);
  absl::Status Run(const v1::MapOp& op, v1::Result& result);
  absl::Status Run(const v1::ReduceOp& op, v1::Result& result);
  absl::Status Run(const v1::MatmulOp& op, v1::Result& result);
  absl::Status Run(const v1::FactorizeOp& op, v1::Result& result);
  absl::Status Run(const v1::InfoOp& op, v1::Result& result);
  absl::Status Run(const v1::SolveOp& op, v1::Result& result);
  absl::Status Run(const v1::ExtractOp& op, v1::Result& result);
  absl::Status Run(const v1::LogdetOp& op, v1::Result& result);
  absl::Status Run(const v1::RcondOp& op, v1::Result& result);

  // transfer_ops.cc
  absl::Status Run(const v1::BeginWriteOp& op, v1::Result& result);
  absl::Status Run(const v1::BeginReadOp& op, v1::Result& result);
  absl::Status EndTransfer();

  // sharing_ops.cc
  absl::Status Run(const v1::PublishOp& op, v1::Result& result);
  absl::Status Run(const v1::AttachOp& op, v1::Result& result);
  absl::Status ListPublished(v1::Result& result);

  core::Device& device_;
  const std::unique_ptr<core::Stream> stream_;
  Catalog& catalog_;
  TransferWindow& window_;
  Meter& meter_;
  HandleTable handles_{catalog_.handles_held()};
  std::optional<Transfer> transfer_;
  int queued_ops_ = 0;
};

}  // namespace linalgd::server
