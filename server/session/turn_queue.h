#pragma once

#include <list>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/sync/mutex.h"

namespace linalgd::server {

// Lets threads do their work one at a time, in the order in which they came. Thread-safe.
class TurnQueue {
 public:
  // Waits for all earlier callers, and calls `work`. While it waits it polls `check`, and leaves
  // the queue with the first failure that this returns.
  absl::Status Run(absl::FunctionRef<absl::Status()> check, absl::FunctionRef<absl::Status()> work);

  // The caller that has the turn, and those that wait.
  size_t size() const;

 private:
  mutable Mutex mutex_;
  // One for each caller, in order of arrival. The first has the turn.
  std::list<ConditionVariable> callers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace linalgd::server
