#pragma once

#include <chrono>

#include "absl/status/status.h"
#include "client/src/connection.h"

namespace linalgd::internal {

// Decides whether a call that lost its connection is tried again: for as long as the lease can
// still be running. Use one for each outage.
class RetryPolicy {
 public:
  RetryPolicy(Connection& connection, std::chrono::milliseconds lease)
      : connection_(&connection), lease_(lease) {}

  // Pauses and returns OK if another try can help, and else what to tell the user.
  absl::Status WaitBeforeRetry(const absl::Status& failure);

 private:
  Connection* connection_;
  std::chrono::milliseconds lease_;
  std::chrono::steady_clock::time_point first_failure_;
  int failures_ = 0;
};

}  // namespace linalgd::internal
