#pragma once

#include <chrono>
#include <list>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/sync/mutex.h"
#include "server/ops/sharing/device_profile.h"
#include "server/ops/sharing/fair_schedule.h"

namespace linalgd::server {

// Where the threads of one device's sessions wait until FairSchedule lets their ops start.
// Thread-safe.
class DeviceQueue {
 public:
  explicit DeviceQueue(const DeviceProfile& profile) : profile_(profile), schedule_(profile) {}

  const DeviceProfile& profile() const { return profile_; }
  bool IsTiny(Cost cost) const { return Estimate(cost) < DeviceProfile::kTinySeconds; }
  bool IsLong(Cost cost) const { return Estimate(cost) >= profile_.long_seconds; }

  // Waits until the op may start, calls `run`, and adds the times to `tenant` and `session`. For a
  // long op, `run` must wait for the work that it queues. While it waits it polls `check`, and
  // leaves with the first failure that this returns. Either may throw.
  //
  // A long op gives up its turn for any host work within `run`, and then waits for a new one. It
  // does not poll during that wait, since it is half done.
  absl::Status Run(const std::shared_ptr<TenantShare>& tenant, DeviceTime& session, Cost cost,
                   absl::FunctionRef<absl::Status()> check, absl::FunctionRef<absl::Status()> run);

 private:
  using Clock = std::chrono::steady_clock;

  // On the stack of its thread.
  struct Waiter : FairSchedule::Request {
    explicit Waiter(const Request& request) : Request(request) {}

    ConditionVariable wake;
    bool ticks = false;  // Whether it wakes often by itself.
  };

  class Visit;

  double Estimate(Cost cost) const { return cost.flops / profile_.flops_per_second; }
  double Now() const { return std::chrono::duration<double>(Clock::now() - origin_).count(); }
  // Waits until `waiter` has started or `deadline` has passed.
  void Sleep(Waiter& waiter, Clock::time_point deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartAllThatMay() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // While the schedule changes with time alone, the last of the sleepers wakes often to ask it.
  void KeepOneTicking() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const DeviceProfile profile_;
  const Clock::time_point origin_ = Clock::now();
  Mutex mutex_;
  FairSchedule schedule_ ABSL_GUARDED_BY(mutex_);
  std::list<Waiter*> sleepers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace linalgd::server
