#include "server/objects/publication.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/array/status_macros.h"
#include "core/runtime/bridge.h"
#include "server/objects/program.h"

namespace linalgd::server {
namespace {

std::set<std::string> KeysOf(const Publication::Members& members) {
  std::set<std::string> keys;
  for (const auto& [key, object] : members) keys.insert(key);
  return keys;
}

}  // namespace

Publication::Publication(core::Device& home, Members members)
    : keys_(KeysOf(members)), home_(&home) {
  copies_[&home] = std::move(members);
}

Publication::Publication(std::set<std::string> keys, Loader load)
    : keys_(std::move(keys)), load_(std::move(load)) {}

const Publication::Members* Publication::FindOn(core::Device& device) const {
  const MutexLock lock(mutex_);
  const auto found = copies_.find(&device);
  return found == copies_.end() ? nullptr : &found->second;
}

absl::StatusOr<const Publication::Members*> Publication::On(core::Device& device,
                                                            core::Stream& stream) {
  if (const Members* const members = FindOn(device)) return members;
  const MutexLock bringing(bringing_);
  if (const Members* const members = FindOn(device)) return members;
  LINALGD_ASSIGN_OR_RETURN(Members members, Bring(stream));
  LINALGD_RETURN_IF_ERROR(stream.Synchronize());
  const MutexLock lock(mutex_);
  const Members& kept = copies_[&device] = std::move(members);
  if (home_ == nullptr) home_ = &device;
  load_ = nullptr;
  return &kept;
}

bool Publication::IsIdle() const {
  // For each object, its owners that are not of this publication.
  std::map<const void*, int64_t> others;
  const auto own = [&](const Object& object) {
    const std::shared_ptr<const void> owner = object.owner();
    --others.try_emplace(owner.get(), owner.use_count() - 1).first->second;
  };
  const MutexLock lock(mutex_);
  for (const auto& [device, members] : copies_) {
    for (const auto& [key, object] : members) {
      if (object.program && !others.contains(object.program.get())) {
        for (const auto& [handle, held] : object.program->held) own(held);
      }
      own(object);
    }
  }
  return !copies_.empty() &&
         std::ranges::all_of(others, [](const auto& o) { return o.second <= 0; });
}

absl::StatusOr<Publication::Members> Publication::Bring(core::Stream& stream) {
  if (home_ == nullptr) return load_(stream);
  LINALGD_ASSIGN_OR_RETURN(const auto source, home_->NewStream({}));
  const core::Bridge bridge(*source, stream);
  Members copy;
  for (const auto& [key, object] : *FindOn(*home_)) {
    LINALGD_ASSIGN_OR_RETURN(copy[key], CopyOver(object, bridge));
  }
  return copy;
}

}  // namespace linalgd::server
