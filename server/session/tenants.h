// Who is calling, and what they may hold.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/memory.h"
#include "server/config/config.h"
#include "server/objects/catalog.h"

namespace linalgd::server {

// A limit on how many of something are open at once. Thread-safe.
class Gate {
 public:
  struct Leave {
    void operator()(Gate* gate) const { --gate->open_; }
  };
  // Counts as one until it is dropped, which must be before the gate is.
  using Pass = std::unique_ptr<Gate, Leave>;

  // `what` names the things, and `key` the setting, for the refusal.
  Gate(std::string what, const char* key) : what_(std::move(what)), key_(key) {}

  absl::StatusOr<Pass> Enter();
  void set_limit(int64_t limit) { limit_ = limit; }
  int64_t open() const { return open_; }

 private:
  const std::string what_;
  const char* const key_;
  std::atomic<int64_t> limit_ = 0;
  std::atomic<int64_t> open_ = 0;
};

// Those who share quotas and published names, and can see nothing of others. Thread-safe.
struct Tenant {
  explicit Tenant(std::string tenant_name);

  const std::string name;
  const std::shared_ptr<core::Quota> memory;
  std::atomic<bool> admin = false;
  // The config no longer has it, so its sessions are to be closed.
  std::atomic<bool> removed = false;
  Gate sessions;
  Gate calls;
  // Apart from `calls`, so that a transfer that was admitted can end.
  Gate chunk_calls;
  Catalog catalog;
};

// The tenants by token. Thread-safe.
class Tenants {
 public:
  explicit Tenants(const Config& config) { Configure(config); }

  // A tenant that stays keeps all that it holds.
  void Configure(const Config& config);

  // `authorization` is the metadata of that name, or empty.
  absl::StatusOr<std::shared_ptr<Tenant>> Authenticate(absl::string_view authorization) const;

  std::vector<std::shared_ptr<Tenant>> All() const;

  // Changes with each Configure, after which a call that is still open must authenticate again.
  uint64_t version() const { return version_; }

 private:
  mutable std::shared_mutex mutex_;
  std::map<std::string, std::shared_ptr<Tenant>> by_name_;
  std::vector<std::pair<std::string, std::shared_ptr<Tenant>>> by_hash_;
  std::shared_ptr<Tenant> everyone_;  // Set if no token is needed.
  std::atomic<uint64_t> version_ = 0;
};

}  // namespace linalgd::server
