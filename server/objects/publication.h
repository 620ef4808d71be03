#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "core/sync/mutex.h"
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
  // On the device where they were published.
  const Members& members() const { return members_; }

  // The members on `device`. The first caller on another device copies them with its `stream`.
  absl::StatusOr<const Members*> On(const core::Device& device, core::Stream& stream);

 private:
  core::Device& home_;
  const Members members_;
  Mutex mutex_;
  std::map<const core::Device*, Members> copies_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace linalgd::server
