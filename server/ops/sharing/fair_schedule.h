// Decides which op a device runs next. It has no threads and no clock: times are given, in seconds.
//
// Each tenant has a virtual time: the device time that it has had, over its share. One that has
// been idle starts level with the busy tenant that is furthest behind, so it banks no credit. No op
// starts while its tenant is well ahead of a busy one, and a tenant's ops start in their order.
//
// A long op has a turn, which lasts until its work is done. Turns that run together split the time
// that passes, except that the first of those that line up has all of it. Only ops of one width run
// together, up to that many, because streams alternate kernel by kernel, and an op of short kernels
// would starve beside one of long kernels.
//
// A short op has no turn, and is charged its estimate. It starts at once, unless its tenant's short
// ops take more than an eighth of the device.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>

#include "server/ops/sharing/device_profile.h"

namespace linalgd::server {

// What the ops of a session or a tenant have had of the devices. Thread-safe.
struct DeviceTime {
  std::atomic<double> device_seconds = 0;
  std::atomic<double> queued_seconds = 0;
};

// A tenant, as the devices' queues know it. Thread-safe.
struct TenantShare {
  std::atomic<int64_t> share = 1;
  DeviceTime time;
};

// Only Add allocates. Not thread-safe.
class FairSchedule {
 public:
  struct Request {
    bool is_long() const { return width > 0; }

    const std::shared_ptr<TenantShare>& tenant;
    double estimate = 0;
    int width = 0;          // As DeviceProfile::Width, or 0 for a short op.
    bool lines_up = false;  // As DeviceProfile::LinesUp.

    bool started = false;
    uint64_t number = 0;  // Of its turn.
    double charged = 0;
  };

  explicit FairSchedule(const DeviceProfile& profile) : profile_(profile) {}

  // May start the request. Unless it is short and has started, it must stay in place until Remove.
  void Add(Request& request, double now);
  // Ends its turn or its wait.
  void Remove(Request& request, double now);
  // Starts and returns a request whose time has come, or returns null. That can change with each
  // Add and Remove, and as time passes.
  Request* StartNext(double now);
  // Whether a request that the device has room for is held back for another tenant. Otherwise time
  // changes nothing until a turn is overdue.
  bool IsHoldingBack() const;

 private:
  struct Account {
    bool IsBusy(double now) const {
      return !waiting.empty() || !running.empty() || now < busy_until;
    }
    void Charge(Request& request, double seconds);

    std::shared_ptr<TenantShare> tenant;
    double virtual_time = 0;
    // It counts as busy a little beyond its last op, or one session could not keep up a share.
    double busy_until = 0;
    // Its short ops have used their part of the device up to this time.
    double allowance_used_until = 0;
    std::list<Request*> waiting;
    std::list<Request*> running;
  };

  // Charges the turns for the time up to `now`, and drops the accounts that hold nothing.
  void Advance(double now);
  void ChargeTurns(double seconds);
  void StartShort(Account& account, Request& request);
  double horizon() const;
  double turns() const;
  // Whether the first that waits may start, as far as its tenant goes.
  bool MayStartItsNext(const Account& account) const;
  bool IsOverdue(const Request& turn) const { return turn.charged >= profile_.overdue_seconds; }
  bool HasRoomFor(int width) const;

  const DeviceProfile profile_;
  std::list<Account> accounts_;
  uint64_t turns_started_ = 0;
  double now_ = 0;
  double virtual_time_ = 0;      // Of the busy tenant that is furthest behind.
  double short_ops_end_at_ = 0;  // By their estimates.
};

}  // namespace linalgd::server
