#include "server/session/turn_queue.h"

#include <algorithm>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"

namespace linalgd::server {

absl::Status TurnQueue::Run(absl::FunctionRef<absl::Status()> check,
                            absl::FunctionRef<absl::Status()> work) {
  // The pause between checks grows with the wait and with the queue, or thousands of callers that
  // wait would keep the cores busy.
  constexpr std::chrono::milliseconds kLongestPause(320);
  std::chrono::milliseconds pause(20);
  Caller self;
  const absl::Cleanup leave = [&] { Leave(self); };
  MutexLock lock(mutex_);
  self.previous = waiting_.previous;
  self.next = &waiting_;
  self.previous->next = waiting_.previous = &self;
  ++size_;
  Admit();
  while (!self.has_turn) {
    self.admitted.WaitUntil(
        mutex_, std::chrono::steady_clock::now() + pause + std::chrono::milliseconds(size_));
    if (self.has_turn) break;
    pause = std::min(2 * pause, kLongestPause);
    lock.unlock();
    LINALGD_RETURN_IF_ERROR(check());
    lock.lock();
  }
  lock.unlock();
  return work();
}

void TurnQueue::Admit() {
  for (; running_ < width_ && waiting_.next != &waiting_; ++running_) {
    Caller& first = *waiting_.next;
    first.Unlink();
    first.has_turn = true;
    first.admitted.NotifyOne();
  }
}

void TurnQueue::Leave(const Caller& caller) {
  const MutexLock lock(mutex_);
  --size_;
  if (caller.has_turn) {
    --running_;
  } else {
    caller.Unlink();
  }
  Admit();
}

void TurnQueue::set_width(int64_t width) {
  const MutexLock lock(mutex_);
  width_ = width;
  Admit();
}

int64_t TurnQueue::size() const {
  const MutexLock lock(mutex_);
  return size_;
}

}  // namespace linalgd::server
