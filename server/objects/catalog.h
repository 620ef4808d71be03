#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "server/objects/publication.h"

namespace linalgd::server {

// The names that one tenant has published. Thread-safe.
class Catalog {
 public:
  static constexpr size_t kMaxNames = 10'000;
  // Of all names together.
  static constexpr size_t kMaxMembers = 1 << 18;

  struct Generation {
    uint64_t number = 0;
    std::shared_ptr<Publication> publication;
  };

  // Returns the new generation's number, which is above all earlier ones.
  absl::StatusOr<uint64_t> Publish(const std::string& name,
                                   std::shared_ptr<Publication> publication);
  absl::StatusOr<Generation> Find(const std::string& name) const;
  absl::Status Unpublish(const std::string& name);
  std::map<std::string, uint64_t> List() const;

  // The count that the handle tables of the tenant's sessions keep together.
  std::atomic<int64_t>& handles_held() { return handles_held_; }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Generation> names_;
  size_t members_ = 0;
  uint64_t last_number_ = 0;
  std::atomic<int64_t> handles_held_ = 0;
};

}  // namespace linalgd::server
