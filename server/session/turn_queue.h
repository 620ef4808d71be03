#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/sync/mutex.h"

namespace linalgd::server {

// Lets threads do their work a few at a time, in the order in which they came. It allocates
// nothing, so a host that is out of memory can still close a session. Thread-safe.
class TurnQueue {
 public:
  // Waits for a turn, and calls `work`. While it waits it polls `check`, and leaves the queue with
  // the first failure that this returns. Either may throw.
  absl::Status Run(absl::FunctionRef<absl::Status()> check, absl::FunctionRef<absl::Status()> work);

  // How many callers have a turn at once. At first it is 1.
  void set_width(int64_t width);

  // The callers that have a turn, and those that wait.
  int64_t size() const;

 private:
  // On the stack of its thread. Until it has a turn it is a link of the ring at `waiting_`.
  struct Caller {
    void Unlink() const {
      previous->next = next;
      next->previous = previous;
    }

    Caller* previous = this;
    Caller* next = this;
    bool has_turn = false;
    ConditionVariable admitted;
  };

  void Admit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Leave(const Caller& caller) ABSL_LOCKS_EXCLUDED(mutex_);

  mutable Mutex mutex_;
  Caller waiting_ ABSL_GUARDED_BY(mutex_);  // Stands before the first and after the last.
  int64_t width_ ABSL_GUARDED_BY(mutex_) = 1;
  int64_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t size_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace linalgd::server
