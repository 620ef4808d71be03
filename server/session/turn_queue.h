#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace linalgd::server {

// Lets threads do their work one at a time, in the order in which they came. Thread-safe.
class TurnQueue {
 public:
  // Waits for all who came before, and calls `work`. While it waits it asks `check` now and then,
  // and leaves the queue with the first failure that this gives.
  absl::Status Run(absl::FunctionRef<absl::Status()> check, absl::FunctionRef<absl::Status()> work);

  // The one at work and those who wait.
  size_t size() const;

 private:
  mutable std::mutex mutex_;
  std::list<std::condition_variable> line_;
};

}  // namespace linalgd::server
