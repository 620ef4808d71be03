#include "server/session/turn_queue.h"

#include <chrono>

namespace linalgd::server {

absl::Status TurnQueue::Run(absl::FunctionRef<absl::Status()> check,
                            absl::FunctionRef<absl::Status()> work) {
  constexpr std::chrono::milliseconds kCheckInterval(20);
  MutexLock lock(mutex_);
  const auto self = callers_.emplace(callers_.end());
  absl::Status status;
  while (status.ok() && self != callers_.begin()) {
    self->WaitUntil(mutex_, std::chrono::steady_clock::now() + kCheckInterval);
    if (self == callers_.begin()) break;
    lock.unlock();
    status = check();
    lock.lock();
  }
  if (status.ok()) {
    lock.unlock();
    status = work();
    lock.lock();
  }
  callers_.erase(self);
  if (!callers_.empty()) callers_.front().NotifyOne();
  return status;
}

size_t TurnQueue::size() const {
  const MutexLock lock(mutex_);
  return callers_.size();
}

}  // namespace linalgd::server
