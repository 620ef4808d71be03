#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "core/sync/mutex.h"
#include "linalgd/v1/service.pb.h"
#include "server/session/session.h"
#include "server/session/tenants.h"
#include "server/telemetry/logging.h"
#include "server/telemetry/meter.h"

namespace linalgd::server {

// A server's sessions by id, with their leases, and the devices that they share. To a tenant, the
// sessions of the others do not exist. Thread-safe.
class Registry {
 public:
  struct Options {
    std::string replica;
    int64_t memory_limit = 0;  // Of each device. 0 means all that it can spare.
    std::chrono::milliseconds lease{30'000};
    std::chrono::milliseconds max_lease{3'600'000};
  };

  // A session in use. Its lease does not run while a caller holds one of these and has not left.
  using SessionRef = std::shared_ptr<Session>;

  // `devices` and `meter` must outlive it, and it must outlive every SessionRef.
  Registry(const std::vector<core::Device*>& devices, Meter& meter, const Options& options);
  ~Registry();

  // `peer` is the caller's address, for listings.
  absl::StatusOr<v1::OpenSessionResponse> Open(const std::shared_ptr<Tenant>& tenant,
                                               const std::string& peer,
                                               const v1::OpenSessionRequest& request);
  // A session that is closed when the result is dropped.
  absl::StatusOr<SessionRef> OpenForOneCall(const std::shared_ptr<Tenant>& tenant,
                                            const std::string& peer);
  // While the session runs a long call and the result is held, another thread polls `has_left`.
  absl::StatusOr<SessionRef> Find(const Tenant& tenant, const std::string& id,
                                  std::function<bool()> has_left = nullptr);
  absl::Status Close(const Tenant& tenant, const std::string& id);

  // An admin sees every session, and may close any by its number in the listing.
  v1::ListSessionsResponse List(const Tenant& tenant) const;
  absl::Status Evict(const Tenant& tenant, uint64_t number);

  // From now on new sessions are refused with `reason`, an UNAVAILABLE.
  void Drain(const absl::Status& reason);
  // Drains, and closes every session. Pending and later calls fail with `reason`. Returns when the
  // ops that have started are done.
  void Stop(const absl::Status& reason);

  v1::GetStatusResponse Status() const;
  bool is_serving() const;
  Meter& meter() const { return meter_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct DeviceState {
    core::Device* device;
    std::shared_ptr<core::Quota> memory;
    std::unique_ptr<DeviceQueue> queue;
    int64_t sessions = 0;  // Guarded by the registry's `mutex_`.
  };
  // The holder of a SessionRef.
  struct User {
    std::function<bool()> has_left;
    bool left = false;
  };
  struct Entry {
    // First, since the rest refers to it.
    std::shared_ptr<Tenant> tenant;
    ConcurrencyLimit::Permit permit;
    DeviceState* device_state = nullptr;
    std::shared_ptr<core::Quota> memory;
    std::shared_ptr<Session> session;
    std::string peer;
    std::chrono::milliseconds lease;
    Clock::time_point opened;
    Clock::time_point expiry;
    LogSubject subject;
    std::list<User> users;
    bool closing = false;  // Whoever sets this calls Remove.
  };
  using Entries = std::unordered_map<std::string, Entry>;

  // The device of that id or, for an empty one, the device with the most free memory.
  absl::StatusOr<DeviceState*> ChooseDevice(const std::string& device)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Describe(const DeviceState& state, v1::Device& device) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Entries::value_type*> Lookup(const Tenant& tenant, const std::string& id)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Called when a SessionRef is dropped. Restarts the lease, unless that began when `user` left.
  void Release(const std::string& id, std::list<User>::iterator user);
  // Whether the lease has run out. Starts it if the last user is found to have left.
  static bool HasExpired(Entry& entry);
  // Frees a session that is marked as closing. It stays listed until its memory is free.
  void Remove(const Entries::value_type& item, const absl::Status& reason)
      ABSL_LOCKS_EXCLUDED(mutex_);
  // Until the registry has stopped, closes the sessions that are over. Each gets a thread for that,
  // since it waits for its running op.
  void Reap();

  Meter& meter_;
  const Options options_;
  // Made once, so that closing a session allocates nothing.
  const absl::Status unknown_session_;

  mutable Mutex mutex_;
  // Never resized, since entries point into it.
  std::vector<DeviceState> devices_ ABSL_GUARDED_BY(mutex_);
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status draining_ ABSL_GUARDED_BY(mutex_);
  absl::Status stopped_ ABSL_GUARDED_BY(mutex_);
  ConditionVariable
      stopping_;  // Notified when `stopped_` is set, and when no entry is left after that.
  std::jthread reaper_;
};

}  // namespace linalgd::server
