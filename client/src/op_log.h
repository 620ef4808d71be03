#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/src/failures.h"
#include "client/src/transport/connection.h"
#include "client/src/transport/retry_policy.h"
#include "linalgd/v1/service.pb.h"

namespace linalgd::internal {

// A session's ops on their way to the server. It numbers them, sends them in batches, and keeps
// each until the server has confirmed it, so that after a lost connection each still runs exactly
// once.
//
// Not thread-safe. A failure of the session itself is final: every later call gives it again. A
// deadline that passes is not: what was queued still runs.
class OpLog {
 public:
  OpLog(Connection& connection, const v1::OpenSessionResponse& session);

  // Queues the op that `build` fills in. It first sends a full batch, which blocks while the server
  // is far behind, so an op that fails here is not queued.
  absl::Status Queue(absl::FunctionRef<void(v1::Op&)> build, Deadline deadline);
  // Never waits.
  void Free(absl::Span<const uint64_t> handles);
  // Waits for the result of `op`, or gives what became of this thread's earlier ops.
  absl::StatusOr<v1::Result> Call(const v1::Op& op, Deadline deadline);

  bool has_unsent() const { return !batch_.ops().empty() || unsent_ > 0; }
  // Changes whenever a batch is sent.
  uint64_t next_sequence() const { return next_sequence_; }
  absl::Status Flush(Deadline deadline);

  // Time spent behind another thread counts only while the server did not answer that one.
  Deadline Extended(Deadline deadline) const { return std::max(deadline, after_last_answer_); }

  void Close();

 private:
  struct Sent {
    v1::StreamOpsRequest request;
    size_t cost;
  };

  // Takes in the batch's last op, unless a failure that its caller has yet to hear of skips it.
  bool Commit(Caller caller);
  // Numbers the batch, and puts it among the unconfirmed ones.
  void Seal();

  // Reads one response, on a new stream if need be.
  absl::Status Receive(Deadline deadline);
  void HandleResponse(v1::StreamOpsResponse& response);
  void HandleFailure(const v1::Reply& reply);
  // Replaces a stream that is over, or opens one, and sends what is not confirmed.
  absl::Status Resume(Deadline deadline);
  bool TryResume(Deadline deadline);
  bool SendUnsent();
  void End(absl::Status status);

  Connection& connection_;
  const std::string session_id_;
  RetryPolicy retry_;  // An outage may span several waits.
  std::unique_ptr<OpStream> stream_;
  absl::Status status_;  // Not OK once the session has failed or is closed.

  v1::StreamOpsRequest batch_;
  size_t batch_cost_ = 0;
  uint64_t next_sequence_ = 1;  // Of the batch's first op.

  std::deque<Sent> unconfirmed_;
  size_t unsent_ = 0;  // How many at its end the current stream has not carried.
  size_t unconfirmed_cost_ = 0;
  size_t cost_since_confirm_ = 0;
  uint64_t accepted_ = 0;
  Deadline after_last_answer_;

  std::deque<Caller> callers_;  // Of each op after `accepted_`.
  Failures failures_;
  // The op that a caller waits for, until it has a result or is lost; else 0.
  uint64_t awaited_ = 0;
  std::optional<v1::Result> result_;
};

}  // namespace linalgd::internal
