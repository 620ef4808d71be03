#pragma once

#include <chrono>
#include <cstdint>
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

  // A session in use. Its lease does not run until the last of these is dropped.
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
  absl::StatusOr<SessionRef> Find(const Tenant& tenant, const std::string& id);
  absl::Status Close(const Tenant& tenant, const std::string& id);

  // An admin sees every session, and may close any by its number in the listing.
  v1::ListSessionsResponse List(const Tenant& tenant) const;
  absl::Status Evict(const Tenant& tenant, uint64_t number);

  // From now on new sessions are refused with `reason`, an UNAVAILABLE.
  void Drain(const absl::Status& reason);
  // Drains, and closes every session. Pending and later calls fail with `reason`.
  void Stop(const absl::Status& reason);

  v1::GetStatusResponse Status() const;
  bool is_serving() const;
  Meter& meter() const { return meter_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct DeviceState {
    core::Device* device;
    std::shared_ptr<core::Quota> memory;
    int64_t sessions = 0;  // Guarded by the registry's `mutex_`.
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
    uint64_t number = 0;
    int references = 0;
    bool closing = false;

    LogSubject subject() const { return {tenant->name, number}; }
  };

  // The device of that id or, for an empty one, the device with the most free memory.
  absl::StatusOr<DeviceState*> ChooseDevice(const std::string& device)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Describe(const DeviceState& state, v1::Device& device) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Entry*> Lookup(const Tenant& tenant, const std::string& id)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Called when a SessionRef is dropped. Restarts the lease.
  void Release(const std::string& id);
  // Closes the sessions for which `select` holds, and returns their names for the log.
  std::vector<LogSubject> CloseIf(absl::FunctionRef<bool(const Entry&)> select,
                                  const absl::Status& reason);
  // Frees a session that is marked as closing. It stays listed until its memory is free.
  void Remove(const std::string& id, Session& session, const absl::Status& reason);
  void ExpireLeases(const std::stop_token& stop);

  Meter& meter_;
  const Options options_;

  mutable Mutex mutex_;
  // Never resized, since entries point into it.
  std::vector<DeviceState> devices_ ABSL_GUARDED_BY(mutex_);
  std::unordered_map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status draining_ ABSL_GUARDED_BY(mutex_);
  absl::Status stopped_ ABSL_GUARDED_BY(mutex_);
  std::jthread lease_thread_;
};

}  // namespace linalgd::server
