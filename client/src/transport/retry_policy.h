#pragma once

#include <chrono>

#include "absl/status/status.h"
#include "client/src/transport/connection.h"

namespace linalgd::internal {

// `failure`, in words that say that the session is gone.
absl::Status SessionGone(const absl::Status& failure);

// Decides whether a call that lost its connection is tried again: for as long as the lease can
// still be running. The Python client's RetryPolicy has the same rules.
class RetryPolicy {
 public:
  RetryPolicy(Connection& connection, std::chrono::milliseconds lease)
      : connection_(&connection), lease_(lease) {}

  // Notes that the server has answered.
  void Reset() { failures_ = 0; }
  Deadline NewDeadline() const { return connection_->NewDeadline(); }

  // Pauses and returns OK if another try can help, and else what to tell the user.
  absl::Status WaitBeforeRetry(const absl::Status& failure, Deadline deadline);

 private:
  Connection* connection_;
  std::chrono::milliseconds lease_;
  Clock::time_point first_failure_;
  int failures_ = 0;
};

}  // namespace linalgd::internal
