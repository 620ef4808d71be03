#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/sync/mutex.h"
#include "server/objects/publication.h"

namespace linalgd::server {

// The names that one tenant has published. Thread-safe.
class Catalog {
 public:
  static constexpr size_t kMaxNames = 10'000;
  // Members of all names together.
  static constexpr size_t kMaxMembers = 1 << 18;

  struct Generation {
    uint64_t number = 0;
    std::shared_ptr<Publication> publication;
  };

  // Refuses a name that Publish would refuse whatever the catalog holds.
  static absl::Status CheckName(const std::string& name);

  // Returns the new generation's number, which is above all earlier ones.
  absl::StatusOr<uint64_t> Publish(const std::string& name,
                                   std::shared_ptr<Publication> publication);
  absl::StatusOr<Generation> Find(const std::string& name) const;
  absl::Status Unpublish(const std::string& name);
  std::map<std::string, uint64_t> List() const;

  // How many handles the tenant's sessions hold. Their handle tables update it.
  std::atomic<int64_t>& handles_held() { return handles_held_; }

 private:
  mutable Mutex mutex_;
  std::map<std::string, Generation> names_ ABSL_GUARDED_BY(mutex_);
  size_t members_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<int64_t> handles_held_ = 0;
};

}  // namespace linalgd::server
