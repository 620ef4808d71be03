#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>

#include "absl/status/statusor.h"
#include "core/device.h"
#include "linalgd/v1/service.pb.h"
#include "server/catalog.h"
#include "server/session.h"

namespace linalgd::server {

// A server's sessions by id, with their leases, and the device that they share. Thread-safe.
class Registry {
 public:
  struct Options {
    int64_t memory_limit = 0;  // 0 means all that the device can spare.
    std::chrono::milliseconds lease{30'000};
    std::chrono::milliseconds max_lease{3'600'000};
  };

  // A session in use. Its lease does not run until the last of these is dropped.
  using Visit = std::shared_ptr<Session>;

  // `device` must outlive it, and it must outlive its visits.
  Registry(core::Device& device, const Options& options);
  ~Registry();

  absl::StatusOr<v1::OpenSessionResponse> Open(const v1::OpenSessionRequest& request);
  // A session that is closed when its visit is dropped.
  absl::StatusOr<Visit> OpenForOneCall();
  absl::StatusOr<Visit> Find(const std::string& id);
  absl::Status Close(const std::string& id);
  void CloseAll();

  v1::GetStatusResponse Status() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    std::shared_ptr<Session> session;
    std::chrono::milliseconds lease;
    Clock::time_point expiry;
    int visits = 0;
    bool closing = false;
  };

  void Describe(v1::Device& device) const;
  void Leave(const std::string& id);
  // Closes the sessions for which `select` holds, and returns their number.
  int CloseIf(absl::FunctionRef<bool(const Entry&)> select);
  // Frees a session that is marked as closing. It counts until it has let go of its memory.
  void Remove(const std::string& id, Session& session);
  void ExpireLeases(const std::stop_token& stop);

  core::Device& device_;
  const Options options_;
  const std::shared_ptr<core::Quota> quota_;
  Catalog catalog_;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::jthread reaper_;
};

}  // namespace linalgd::server
