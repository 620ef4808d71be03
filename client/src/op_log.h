#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "client/src/connection.h"
#include "linalgd/v1/service.pb.h"

namespace linalgd::internal {

// A session's ops on their way to the server. It numbers them, sends them in batches, and keeps
// each until the server has confirmed it, so that after a lost connection each still runs exactly
// once.
//
// Not thread-safe. A failure of the session itself is final: every later call gives it again.
class OpLog {
 public:
  OpLog(Connection& connection, const v1::OpenSessionResponse& session);

  // A new op in the batch. Fill it in, and then call Commit.
  v1::Op& Add() { return *batch_.add_ops(); }
  // Sends the batch if it is full. Blocks while the server is far behind.
  absl::Status Commit();

  bool has_unsent() const { return !batch_.ops().empty(); }
  // Changes whenever a batch is sent.
  uint64_t next_sequence() const { return next_sequence_; }
  absl::Status Flush();

  // Sends the batch and waits for the result of its last op, or for the failure of any op.
  absl::StatusOr<v1::Result> Await();

  void Close();

 private:
  struct Sent {
    v1::StreamOpsRequest request;
    size_t cost;
  };

  // Reads one response, on a new stream if need be.
  absl::Status Receive();
  void HandleResponse(v1::StreamOpsResponse& response);
  // Replaces a stream that is over, or opens the first, and sends what is not confirmed.
  absl::Status Resume();
  bool TryResume();

  Connection& connection_;
  const std::string session_id_;
  const std::chrono::milliseconds lease_;
  std::unique_ptr<OpStream> stream_;
  absl::Status status_;  // Not OK once the session has failed or is closed.

  v1::StreamOpsRequest batch_;
  size_t batch_cost_ = 0;
  uint64_t next_sequence_ = 1;  // Of the batch's first op.

  std::deque<Sent> unconfirmed_;
  size_t unconfirmed_cost_ = 0;
  size_t cost_since_confirm_ = 0;
  uint64_t accepted_ = 0;
  // The newest reply that nobody has taken. No reply follows an error until that is acknowledged.
  std::optional<v1::Reply> reply_;
};

}  // namespace linalgd::internal
