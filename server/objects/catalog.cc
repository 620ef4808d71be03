#include "server/objects/catalog.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

absl::Status UnknownName(const std::string& name) {
  LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("name", name));
  return wire::WithReason(v1::REASON_UNKNOWN_NAME,
                          NotFound("nothing is published as '", absl::Utf8SafeCEscape(name), "'"));
}

}  // namespace

absl::Status Catalog::CheckName(const std::string& name) {
  if (name.empty()) return InvalidArgument("name is missing");
  return wire::CheckNameLength("name", name);
}

absl::StatusOr<uint64_t> Catalog::Publish(const std::string& name,
                                          std::shared_ptr<Publication> publication) {
  LINALGD_RETURN_IF_ERROR(CheckName(name));
  const MutexLock lock(mutex_);
  const auto old = names_.find(name);
  if (names_.size() >= kMaxNames && old == names_.end()) {
    return ResourceExhausted(kMaxNames, " names are published, which is the limit; unpublish some");
  }
  const size_t members =
      members_ + publication->size() - (old == names_.end() ? 0 : old->second.publication->size());
  if (members > kMaxMembers) {
    return ResourceExhausted("the published names would have ", members,
                             " members, and the limit is ", kMaxMembers);
  }
  Generation& current = names_[name];
  members_ = members;
  // The old one is freed with the argument, after the lock is released.
  std::swap(current.publication, publication);
  return current.number = ++last_number_;
}

absl::StatusOr<Catalog::Generation> Catalog::Find(const std::string& name) const {
  const MutexLock lock(mutex_);
  const auto found = names_.find(name);
  if (found == names_.end()) return UnknownName(name);
  return found->second;
}

absl::Status Catalog::Unpublish(const std::string& name) {
  MutexLock lock(mutex_);
  const auto removed = names_.extract(name);
  if (!removed.empty()) members_ -= removed.mapped().publication->size();
  lock.unlock();
  return removed.empty() ? UnknownName(name) : absl::OkStatus();
}

std::map<std::string, uint64_t> Catalog::List() const {
  const MutexLock lock(mutex_);
  std::map<std::string, uint64_t> numbers;
  for (const auto& [name, generation] : names_) numbers[name] = generation.number;
  return numbers;
}

}  // namespace linalgd::server
