#pragma once

#include <map>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "server/objects/handle_table.h"

namespace linalgd::server {

// One generation of a published name, with a copy on each device where it was attached.
// Thread-safe.
class Publication {
 public:
  // Objects that are fully computed, by key.
  using Members = std::map<std::string, Object>;

  Publication(core::Device& home, Members members) : home_(home), members_(std::move(members)) {}

  size_t size() const { return members_.size(); }

  // The members on `device`. The first to ask on another device copies them with its `stream`.
  absl::StatusOr<const Members*> On(const core::Device& device, core::Stream& stream);

 private:
  core::Device& home_;
  const Members members_;
  std::mutex mutex_;
  std::map<const core::Device*, Members> copies_;
};

}  // namespace linalgd::server
