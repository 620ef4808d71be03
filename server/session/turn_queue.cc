#include "server/session/turn_queue.h"

#include <chrono>

namespace linalgd::server {

absl::Status TurnQueue::Run(absl::FunctionRef<absl::Status()> check,
                            absl::FunctionRef<absl::Status()> work) {
  constexpr std::chrono::milliseconds kCheckInterval(20);
  std::unique_lock lock(mutex_);
  const auto place = line_.emplace(line_.end());
  absl::Status status;
  while (status.ok() &&
         !place->wait_for(lock, kCheckInterval, [&] { return place == line_.begin(); })) {
    lock.unlock();
    status = check();
    lock.lock();
  }
  if (status.ok()) {
    lock.unlock();
    status = work();
    lock.lock();
  }
  line_.erase(place);
  if (!line_.empty()) line_.front().notify_one();
  return status;
}

size_t TurnQueue::size() const {
  const std::lock_guard lock(mutex_);
  return line_.size();
}

}  // namespace linalgd::server
