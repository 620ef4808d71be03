#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/sync/mutex.h"
#include "server/objects/program_budget.h"
#include "server/objects/publication.h"
#include "server/objects/store/reader.h"
#include "server/objects/store/tenant_store.h"

namespace linalgd::server {

// The names that one tenant has published. With a store, that alone says what a name holds, and
// this keeps the generations that the server has in memory. Thread-safe.
class Catalog {
 public:
  static constexpr size_t kMaxNames = TenantStore::kMaxNames;
  // Members of all names in memory together.
  static constexpr size_t kMaxMembers = 1 << 18;

  struct Generation {
    // Only the number is set without a store.
    Head head;
    std::shared_ptr<Publication> publication;
  };

  // Refuses a name that Publish would refuse whatever the catalog holds.
  static absl::Status CheckName(const std::string& name);

  // Before any other use.
  void UseStore(std::unique_ptr<TenantStore> store, ProgramRestorer restore);
  // Null without one.
  TenantStore* store() const { return store_.get(); }

  // Returns the new generation's number, which is above all earlier ones. `members` lie on
  // `device`, of which `stream` is one.
  absl::StatusOr<uint64_t> Publish(const std::string& name, const Publication::Members& members,
                                   core::Device& device, core::Stream& stream);
  absl::StatusOr<Generation> Find(const std::string& name) const;
  // As Publication::On. If memory is short, lets go of the stored names that nobody holds.
  absl::StatusOr<const Publication::Members*> MembersOn(const Generation& generation,
                                                        core::Device& device, core::Stream& stream);
  absl::Status Unpublish(const std::string& name);
  absl::StatusOr<std::map<std::string, Head>> List() const;

  // Lets go of the generations that another server has replaced or removed in the store.
  void DropOutdated();

  // How many handles the tenant's sessions hold. Their handle tables update it.
  std::atomic<int64_t>& handles_held() { return handles_held_; }
  const std::shared_ptr<ProgramBudget>& program_budget() const { return program_budget_; }

 private:
  // Without a publication if there is none in memory.
  Generation InMemory(const std::string& name) const;
  absl::Status CheckRoom(const std::string& name, size_t members) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Exchanges what `name` has in memory with `generation`, either of which may be none. So the old
  // one is freed by the caller, after the lock is released.
  void Exchange(const std::string& name, Generation& generation) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::map<std::string, Generation> AllInMemory() const;
  // Unless it has been replaced meanwhile.
  void Drop(const std::string& name, const Generation& generation) const;
  absl::StatusOr<Generation> FindStored(const std::string& name) const;
  absl::StatusOr<Generation> Unloaded(TenantStore::Entry entry) const;
  // Adds the name to a failure of the store, and logs that of a file with its path.
  absl::Status Named(const std::string& name, const absl::Status& status) const;

  std::unique_ptr<TenantStore> store_;
  ProgramRestorer restore_;
  mutable Mutex mutex_;
  mutable std::map<std::string, Generation> names_ ABSL_GUARDED_BY(mutex_);
  mutable size_t members_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<int64_t> handles_held_ = 0;
  const std::shared_ptr<ProgramBudget> program_budget_ = std::make_shared<ProgramBudget>();
};

}  // namespace linalgd::server
