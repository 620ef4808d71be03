#include "server/objects/catalog.h"

#include <spdlog/spdlog.h>

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "proto/wire.h"
#include "server/objects/store/writer.h"

namespace linalgd::server {
namespace {

absl::Status UnknownName(const std::string& name) {
  LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("name", name));
  return wire::WithReason(v1::REASON_UNKNOWN_NAME,
                          NotFound("nothing is published as '", absl::Utf8SafeCEscape(name), "'"));
}

size_t MemberCount(const Catalog::Generation& generation) {
  return generation.publication ? generation.publication->keys().size() : 0;
}

}  // namespace

absl::Status Catalog::CheckName(const std::string& name) {
  if (name.empty()) return InvalidArgument("name is missing");
  return wire::CheckNameLength("name", name);
}

void Catalog::UseStore(std::unique_ptr<TenantStore> store, ProgramRestorer restore) {
  store_ = std::move(store);
  restore_ = std::move(restore);
}

absl::StatusOr<uint64_t> Catalog::Publish(const std::string& name,
                                          const Publication::Members& members, core::Device& device,
                                          core::Stream& stream) {
  LINALGD_RETURN_IF_ERROR(CheckName(name));
  Generation fresh{.publication = std::make_shared<Publication>(device, members)};
  MutexLock lock(mutex_);
  LINALGD_RETURN_IF_ERROR(CheckRoom(name, members.size()));
  if (store_) {
    lock.unlock();
    absl::StatusOr<Head> head = StoreMembers(*store_, name, members, stream);
    LINALGD_RETURN_IF_ERROR(Named(name, head.status()));
    fresh.head = *std::move(head);
    lock.lock();
  } else {
    fresh.head.generation = ++last_number_;
  }
  const uint64_t number = fresh.head.generation;
  const auto old = names_.find(name);
  if (old == names_.end() || old->second.head.generation <= number) Exchange(name, fresh);
  return number;
}

absl::StatusOr<Catalog::Generation> Catalog::Find(const std::string& name) const {
  LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("name", name));
  absl::StatusOr<Generation> found = store_ ? FindStored(name) : InMemory(name);
  LINALGD_RETURN_IF_ERROR(Named(name, found.status()));
  return found->publication ? std::move(found) : UnknownName(name);
}

absl::StatusOr<Catalog::Generation> Catalog::FindStored(const std::string& name) const {
  Generation known = InMemory(name);
  LINALGD_ASSIGN_OR_RETURN(std::optional<TenantStore::Entry> entry, store_->Open(name));
  if (entry && entry->head == known.head) return known;
  Drop(name, known);
  if (!entry) return Generation{};

  LINALGD_ASSIGN_OR_RETURN(Generation fresh, Unloaded(*std::move(entry)));
  Generation exchanged = fresh;
  const MutexLock lock(mutex_);
  // Those who come together share one load.
  const auto other = names_.find(name);
  if (other != names_.end() && other->second.head.generation >= fresh.head.generation) {
    return other->second;
  }
  LINALGD_RETURN_IF_ERROR(CheckRoom(name, MemberCount(fresh)));
  Exchange(name, exchanged);
  return fresh;
}

absl::StatusOr<Catalog::Generation> Catalog::Unloaded(TenantStore::Entry entry) const {
  LINALGD_ASSIGN_OR_RETURN(Manifest manifest, ReadManifest(entry.file, entry.head));
  std::set<std::string> keys;
  for (const auto& [key, place] : manifest.members) keys.insert(key);
  const auto load = [this, name = entry.head.name, manifest = std::move(manifest),
                     file = std::make_shared<const File>(std::move(entry.file))](
                        core::Stream& stream) -> absl::StatusOr<Publication::Members> {
    absl::StatusOr<Publication::Members> members = LoadMembers(*file, manifest, restore_, stream);
    LINALGD_RETURN_IF_ERROR(Named(name, members.status()));
    return members;
  };
  return Generation{std::move(entry.head), std::make_shared<Publication>(std::move(keys), load)};
}

absl::StatusOr<const Publication::Members*> Catalog::MembersOn(const Generation& generation,
                                                               core::Device& device,
                                                               core::Stream& stream) {
  absl::StatusOr<const Publication::Members*> members = generation.publication->On(device, stream);
  if (!store_ || !absl::IsResourceExhausted(members.status())) return members;
  bool has_freed = false;
  for (const auto& [name, known] : AllInMemory()) {
    if (known.publication == generation.publication || !known.publication->IsIdle()) continue;
    Drop(name, known);
    has_freed = true;
  }
  return has_freed ? generation.publication->On(device, stream) : members;
}

absl::Status Catalog::Unpublish(const std::string& name) {
  LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("name", name));
  const absl::StatusOr<bool> stored = store_ ? store_->Remove(name) : false;
  LINALGD_RETURN_IF_ERROR(Named(name, stored.status()));
  Generation removed;
  const MutexLock lock(mutex_);
  Exchange(name, removed);
  return (store_ ? *stored : removed.publication != nullptr) ? absl::OkStatus() : UnknownName(name);
}

absl::StatusOr<std::map<std::string, Head>> Catalog::List() const {
  std::map<std::string, Head> heads;
  if (store_) {
    LINALGD_ASSIGN_OR_RETURN(const std::vector<Head> stored, store_->List());
    for (const Head& head : stored) heads[head.name] = head;
    return heads;
  }
  const MutexLock lock(mutex_);
  for (const auto& [name, generation] : names_) heads[name] = generation.head;
  return heads;
}

void Catalog::DropOutdated() {
  if (!store_) return;
  for (const auto& [name, known] : AllInMemory()) {
    const absl::StatusOr<std::optional<TenantStore::Entry>> entry = store_->Open(name);
    if (entry.ok() && (!*entry || (*entry)->head != known.head)) Drop(name, known);
  }
}

std::map<std::string, Catalog::Generation> Catalog::AllInMemory() const {
  const MutexLock lock(mutex_);
  return names_;
}

Catalog::Generation Catalog::InMemory(const std::string& name) const {
  const MutexLock lock(mutex_);
  const auto found = names_.find(name);
  return found == names_.end() ? Generation{} : found->second;
}

absl::Status Catalog::CheckRoom(const std::string& name, size_t members) const {
  const auto old = names_.find(name);
  if (!store_ && names_.size() >= kMaxNames && old == names_.end()) {
    return ResourceExhausted(kMaxNames, " names are published, which is the limit; unpublish some");
  }
  members += members_ - (old == names_.end() ? 0 : MemberCount(old->second));
  if (members <= kMaxMembers) return absl::OkStatus();
  return ResourceExhausted("the published names would have ", members,
                           " members, and the limit is ", kMaxMembers);
}

void Catalog::Exchange(const std::string& name, Generation& generation) const {
  const auto place = generation.publication ? names_.try_emplace(name).first : names_.find(name);
  if (place == names_.end()) return;
  members_ += MemberCount(generation) - MemberCount(place->second);
  std::swap(place->second, generation);
  if (!place->second.publication) names_.erase(place);
}

void Catalog::Drop(const std::string& name, const Generation& generation) const {
  Generation dropped;
  const MutexLock lock(mutex_);
  const auto found = names_.find(name);
  if (found != names_.end() && found->second.publication == generation.publication) {
    Exchange(name, dropped);
  }
}

absl::Status Catalog::Named(const std::string& name, const absl::Status& status) const {
  if (status.ok()) return status;
  const absl::Status named =
      WithContext(absl::StrCat("'", absl::Utf8SafeCEscape(name), "'"), status);
  if (absl::IsDataLoss(status) || absl::IsFailedPrecondition(status)) {
    spdlog::warn("refused {}: {}", store_->PathOf(name), absl::CHexEscape(named.message()));
  }
  return named;
}

}  // namespace linalgd::server
