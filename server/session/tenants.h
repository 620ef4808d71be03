// Who is calling, and what they may hold.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/memory.h"
#include "core/sync/mutex.h"
#include "server/config/config.h"
#include "server/objects/catalog.h"
#include "server/ops/sharing/fair_schedule.h"
#include "server/ops/sharing/solve_merger.h"
#include "server/session/turn_queue.h"
#include "server/telemetry/metrics.h"

namespace linalgd::server {

// A limit on how many of something are open at once. Thread-safe.
class ConcurrencyLimit {
 public:
  struct Release {
    void operator()(ConcurrencyLimit* limit) const { --limit->open_; }
  };
  // Counts as one until it is dropped. It must not outlive its limit.
  using Permit = std::unique_ptr<ConcurrencyLimit, Release>;

  // For the error message: `what` names the things counted, and `key` the setting in the config.
  ConcurrencyLimit(std::string what, const char* key) : what_(std::move(what)), key_(key) {}

  absl::StatusOr<Permit> Acquire();
  Permit AcquireBeyondLimit();
  void set_limit(int64_t limit) { limit_ = limit; }
  int64_t open() const { return open_; }

 private:
  const std::string what_;
  const char* const key_;
  std::atomic<int64_t> limit_ = 0;
  std::atomic<int64_t> open_ = 0;
};

// A group of callers that shares quotas and published names, and sees no other group. Thread-safe.
struct Tenant {
  explicit Tenant(std::string tenant_name);

  Usage::OfTenant usage() const;

  const std::string name;
  const std::shared_ptr<core::Quota> memory;
  std::atomic<bool> admin = false;
  // The config no longer has it, so its sessions are to be closed.
  std::atomic<bool> removed = false;
  ConcurrencyLimit sessions;
  ConcurrencyLimit calls;
  // Op streams that came when `calls` was full, until their first message shows if they resume.
  ConcurrencyLimit possible_resumes;
  // Write and Read, counted apart from `calls`, so that a transfer that has begun can finish. Those
  // that are open take turns in `transfers`, as many at once as `calls` allows.
  ConcurrencyLimit chunk_calls;
  TurnQueue transfers;
  const std::shared_ptr<TenantShare> share = std::make_shared<TenantShare>();
  SolveMerger solves;
  Catalog catalog;
};

// The tenants by token. Thread-safe.
class Tenants {
 public:
  // Called for each tenant by each Configure, and so for a new one before any call can reach it.
  // The one tenant of a server without tokens is named "*". It must not call this class.
  using CatalogSetup =
      std::function<void(const std::string& tenant, Catalog& catalog, int64_t store_limit)>;

  explicit Tenants(const Config& config, CatalogSetup set_up_catalog = nullptr)
      : set_up_catalog_(std::move(set_up_catalog)) {
    Configure(config);
  }

  // A tenant that is also in the new config keeps its sessions and published names. If this throws,
  // nothing has changed.
  void Configure(const Config& config);

  // `authorization` is the metadata of that name, or empty.
  absl::StatusOr<std::shared_ptr<Tenant>> Authenticate(absl::string_view authorization) const;

  std::vector<std::shared_ptr<Tenant>> All() const;

  // Changes with each Configure, after which a call that is still open must authenticate again.
  uint64_t version() const { return version_; }

 private:
  const CatalogSetup set_up_catalog_;
  mutable SharedMutex mutex_;
  std::map<std::string, std::shared_ptr<Tenant>> by_name_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::pair<std::string, std::shared_ptr<Tenant>>> by_hash_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Tenant> anonymous_ ABSL_GUARDED_BY(mutex_);  // Set if no token is needed.
  std::atomic<uint64_t> version_ = 0;
};

}  // namespace linalgd::server
