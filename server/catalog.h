#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "server/handle_table.h"

namespace linalgd::server {

// The names that one tenant has published. Thread-safe.
class Catalog {
 public:
  static constexpr size_t kMaxNames = 10'000;

  // Objects that are fully computed, by key.
  using Members = std::map<std::string, Object>;
  struct Generation {
    uint64_t number = 0;
    Members members;
  };

  // Returns the new generation's number, which is above all earlier ones.
  absl::StatusOr<uint64_t> Publish(const std::string& name, Members members);
  absl::StatusOr<Generation> Find(const std::string& name) const;
  absl::Status Unpublish(const std::string& name);
  std::map<std::string, uint64_t> List() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Generation> names_;
  uint64_t last_number_ = 0;
};

}  // namespace linalgd::server
