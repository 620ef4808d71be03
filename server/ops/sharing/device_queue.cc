#include "server/ops/sharing/device_queue.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/array/status_macros.h"
#include "core/runtime/host_work.h"

namespace linalgd::server {

// One op's place in the schedule, or its turn.
class DeviceQueue::Visit final : public core::HostWorkObserver {
 public:
  Visit(DeviceQueue& queue, const std::shared_ptr<TenantShare>& tenant, DeviceTime& session,
        Cost cost)
      : queue_(queue), tenant_(tenant), session_(session), cost_(cost) {}
  ~Visit() override { Leave(); }

  absl::Status Enter(absl::FunctionRef<absl::Status()> check) {
    const int width = queue_.IsLong(cost_) ? queue_.profile_.Width(cost_.kind) : 0;
    Waiter& self = self_.emplace(FairSchedule::Request{tenant_, queue_.Estimate(cost_), width,
                                                       queue_.profile_.LinesUp(cost_.kind)});
    bool waits = false;
    {
      const MutexLock lock(queue_.mutex_);
      queue_.schedule_.Add(self, queue_.Now());
      has_entered_ = true;
      queue_.StartAllThatMay();
      waits = !self.started;
    }
    while (waits) {
      const double start = queue_.Now();
      {
        const MutexLock lock(queue_.mutex_);
        // The pause grows with the queue, or thousands that wait would keep the cores busy.
        queue_.Sleep(self, Clock::now() + std::chrono::milliseconds(50 + queue_.sleepers_.size()));
        waits = !self.started;
      }
      Count(&DeviceTime::queued_seconds, queue_.Now() - start);
      LINALGD_RETURN_IF_ERROR(check());
    }
    return absl::OkStatus();
  }

 private:
  void Starts() override {
    if (queue_.IsLong(cost_)) Leave();
  }
  void HasEnded() override {
    if (!has_entered_) Enter([] { return absl::OkStatus(); }).IgnoreError();
  }

  void Leave() {
    if (!std::exchange(has_entered_, false)) return;
    const MutexLock lock(queue_.mutex_);
    if (self_->is_long() || !self_->started) {
      queue_.schedule_.Remove(*self_, queue_.Now());
      queue_.StartAllThatMay();
    }
    Count(&DeviceTime::device_seconds, self_->charged);
  }

  void Count(std::atomic<double> DeviceTime::* sum, double seconds) {
    session_.*sum += seconds;
    tenant_->time.*sum += seconds;
  }

  DeviceQueue& queue_;
  const std::shared_ptr<TenantShare>& tenant_;
  DeviceTime& session_;
  const Cost cost_;
  std::optional<Waiter> self_;
  bool has_entered_ = false;
};

absl::Status DeviceQueue::Run(const std::shared_ptr<TenantShare>& tenant, DeviceTime& session,
                              Cost cost, absl::FunctionRef<absl::Status()> check,
                              absl::FunctionRef<absl::Status()> run) {
  Visit visit(*this, tenant, session, cost);
  LINALGD_RETURN_IF_ERROR(visit.Enter(check));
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
