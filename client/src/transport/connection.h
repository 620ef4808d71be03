#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/src/transport/deadline.h"
#include "linalgd/client.h"
#include "linalgd/v1/service.pb.h"

namespace linalgd::internal {

// One op stream. Not thread-safe.
class OpStream {
 public:
  // Cancels the call if it is still open.
  virtual ~OpStream() = default;

  // For the steps from now on. One that reaches it ends the stream.
  virtual void set_deadline(Deadline deadline) = 0;

  // Each returns false once the stream is over.
  virtual bool Send(const v1::StreamOpsRequest& request) = 0;
  virtual bool Receive(v1::StreamOpsResponse& response) = 0;
  // Why it is over. Call it once.
  virtual absl::Status Finish() = 0;
};

// The calls of one session, each tried once. It hides gRPC from the rest of the client.
// Thread-safe once OpenSession has returned.
class Connection {
 public:
  // A lane is one of the connections over which a transfer spreads. Lane 0 also carries all other
  // calls.
  static constexpr int kLanes = 32;

  // Connects at the first call.
  static absl::StatusOr<std::unique_ptr<Connection>> To(const ConnectOptions& options);

  virtual ~Connection() = default;

  virtual const std::string& address() const = 0;
  // When a wait that begins now runs out, and what to tell the user then.
  virtual Deadline NewDeadline() const = 0;
  virtual absl::Status TimedOut() const = 0;

  virtual absl::StatusOr<v1::GetStatusResponse> GetStatus() = 0;
  virtual absl::StatusOr<v1::ListSessionsResponse> ListSessions() = 0;
  virtual absl::Status EvictSession(uint64_t number) = 0;
  // The calls below belong to the session that this opens.
  virtual absl::StatusOr<v1::OpenSessionResponse> OpenSession(const ConnectOptions& options) = 0;
  virtual absl::Status RenewSession(Deadline deadline) = 0;
  virtual absl::Status CloseSession() = 0;
  virtual std::unique_ptr<OpStream> StreamOps(Deadline deadline) = 0;
  // Each chunk is a wait of its own.
  virtual absl::Status Write(int lane, uint64_t transfer, int64_t offset,
                             absl::Span<const std::byte> bytes) = 0;
  virtual absl::Status Read(int lane, uint64_t transfer, int64_t offset,
                            absl::Span<std::byte> bytes) = 0;
};

}  // namespace linalgd::internal
