#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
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
  using Visit = std::shared_ptr<Session>;

  // `devices` and `meter` must outlive it, and it must outlive its visits.
  Registry(const std::vector<core::Device*>& devices, Meter& meter, const Options& options);
  ~Registry();

  // `peer` is the caller's address, for listings.
  absl::StatusOr<v1::OpenSessionResponse> Open(const std::shared_ptr<Tenant>& tenant,
                                               const std::string& peer,
                                               const v1::OpenSessionRequest& request);
  // A session that is closed when its visit is dropped.
  absl::StatusOr<Visit> OpenForOneCall(const std::shared_ptr<Tenant>& tenant,
                                       const std::string& peer);
  absl::StatusOr<Visit> Find(const Tenant& tenant, const std::string& id);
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
  struct Place {
    core::Device* device;
    std::shared_ptr<core::Quota> memory;
    int64_t sessions = 0;  // Guarded by the lock.
  };
  struct Entry {
    // First, since the rest refers to it.
    std::shared_ptr<Tenant> tenant;
    Gate::Pass pass;
    Place* place = nullptr;
    std::shared_ptr<core::Quota> memory;
    std::shared_ptr<Session> session;
    std::string peer;
    std::chrono::milliseconds lease;
    Clock::time_point opened;
    Clock::time_point expiry;
    uint64_t number = 0;
    int visits = 0;
    bool closing = false;

    LogSubject subject() const { return {tenant->name, number}; }
  };

  // These need the lock.
  absl::StatusOr<Place*> Choose(const std::string& device);
  static void Describe(const Place& place, v1::Device& device);
  absl::StatusOr<Entry*> Lookup(const Tenant& tenant, const std::string& id);
  void Leave(const std::string& id);
  // Closes the sessions for which `select` holds, and returns who they were.
  std::vector<LogSubject> CloseIf(absl::FunctionRef<bool(const Entry&)> select,
                                  const absl::Status& reason);
  // Frees a session that is marked as closing. It counts until it has let go of its memory.
  void Remove(const std::string& id, Session& session, const absl::Status& reason);
  void ExpireLeases(const std::stop_token& stop);

  Meter& meter_;
  const Options options_;
  std::vector<Place> places_;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  uint64_t last_number_ = 0;
  absl::Status draining_;
  absl::Status stopped_;
  std::jthread reaper_;
};

}  // namespace linalgd::server
