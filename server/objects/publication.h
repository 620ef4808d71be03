#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "core/sync/mutex.h"
#include "server/objects/object.h"

namespace linalgd::server {

// One generation of a published name, with a copy on each device where it was attached.
// Thread-safe.
class Publication {
 public:
  // Objects that are fully computed, by key.
  using Members = std::map<std::string, Object>;
  using Loader = std::function<absl::StatusOr<Members>(core::Stream&)>;

  Publication(core::Device& home, Members members);
  // One that is on no device yet. `load` gives members with these keys.
  Publication(std::set<std::string> keys, Loader load);

  const std::set<std::string>& keys() const { return keys_; }

  // The members on `device`. The first caller there loads or copies them with its `stream`.
  absl::StatusOr<const Members*> On(core::Device& device, core::Stream& stream);
  // Whether it is on a device, and nothing else holds any of its members there.
  bool IsIdle() const;

 private:
  const Members* FindOn(core::Device& device) const;
  absl::StatusOr<Members> Bring(core::Stream& stream) ABSL_EXCLUSIVE_LOCKS_REQUIRED(bringing_);

  const std::set<std::string> keys_;
  // Held for the whole of a load or a copy, which those who need neither do not wait for.
  Mutex bringing_;
  Loader load_ ABSL_GUARDED_BY(bringing_);
  core::Device* home_ ABSL_GUARDED_BY(bringing_) = nullptr;  // Has the first copy.
  mutable Mutex mutex_;
  std::map<core::Device*, Members> copies_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace linalgd::server
