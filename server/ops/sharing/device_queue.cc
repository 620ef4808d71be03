#include "server/ops/sharing/device_queue.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"

namespace linalgd::server {

absl::Status DeviceQueue::Run(const std::shared_ptr<TenantShare>& tenant, DeviceTime& session,
                              Cost cost, absl::FunctionRef<absl::Status()> check,
                              absl::FunctionRef<absl::Status()> run) {
  Waiter self{{tenant, Estimate(cost), IsLong(cost) ? profile_.Width(cost.kind) : 0}, {}};
  const auto count = [&](std::atomic<double> DeviceTime::* sum, double seconds) {
    session.*sum += seconds;
    tenant->time.*sum += seconds;
  };
  bool waits = false;
  {
    const MutexLock lock(mutex_);
    schedule_.Add(self, Now());
    StartAllThatMay();
    waits = !self.started;
  }
  const absl::Cleanup leave = [&] {
    const MutexLock lock(mutex_);
    if (self.is_long() || !self.started) {
      schedule_.Remove(self, Now());
      StartAllThatMay();
    }
    count(&DeviceTime::device_seconds, self.charged);
  };
  while (waits) {
    const double start = Now();
    {
      const MutexLock lock(mutex_);
      // The pause grows with the queue, or thousands that wait would keep the cores busy.
      Sleep(self, Clock::now() + std::chrono::milliseconds(50 + sleepers_.size()));
      waits = !self.started;
    }
    count(&DeviceTime::queued_seconds, Now() - start);
    LINALGD_RETURN_IF_ERROR(check());
  }
  return run();
}

void DeviceQueue::Sleep(Waiter& waiter, Clock::time_point deadline) {
  const auto tick = std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(profile_.long_seconds / 4));
  const auto place = sleepers_.insert(sleepers_.end(), &waiter);
  while (!waiter.started && Clock::now() < deadline) {
    waiter.ticks = sleepers_.back() == &waiter && schedule_.IsHoldingBack();
    waiter.wake.WaitUntil(mutex_, waiter.ticks ? Clock::now() + tick : deadline);
    StartAllThatMay();
  }
  sleepers_.erase(place);
  KeepOneTicking();
}

void DeviceQueue::StartAllThatMay() {
  const double now = Now();
  while (FairSchedule::Request* const request = schedule_.StartNext(now)) {
    static_cast<Waiter*>(request)->wake.NotifyOne();
  }
  KeepOneTicking();
}

void DeviceQueue::KeepOneTicking() {
  if (sleepers_.empty() || sleepers_.back()->ticks || !schedule_.IsHoldingBack()) return;
  sleepers_.back()->wake.NotifyOne();
}

}  // namespace linalgd::server
