#include "server/session/registry.h"

#include <algorithm>
#include <condition_variable>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "proto/token.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

absl::Status UnknownSession() {
  return wire::WithReason(
      v1::REASON_UNKNOWN_SESSION,
      NotFound("the session is gone, with all that it held: it was closed, its lease"
               " ran out, or this server never had it"));
}

}  // namespace

Registry::Registry(const std::vector<core::Device*>& devices, Meter& meter, const Options& options)
    : meter_(meter), options_(options) {
  for (core::Device* const device : devices) {
    const int64_t limit = options.memory_limit > 0 ? options.memory_limit : device->usable_memory();
    const std::string name =
        devices.size() > 1 ? "the limit of " + device->id() : "the server's limit";
    places_.push_back({device, std::make_shared<core::Quota>(name, limit)});
  }
  reaper_ = std::jthread([this](const std::stop_token& stop) { ExpireLeases(stop); });
}

Registry::~Registry() { Stop(absl::UnavailableError("the server is stopping")); }

absl::StatusOr<Registry::Place*> Registry::Choose(const std::string& device) {
  if (device.empty()) {
    // Sessions take their memory after they open, so small differences in room mean nothing.
    const auto merit = [](const Place& place) {
      constexpr int64_t kStepBytes = 1 << 20;
      const int64_t room = place.memory->limit() / kStepBytes - place.memory->used() / kStepBytes;
      return std::pair(room, -place.sessions);
    };
    return &*std::ranges::max_element(places_, {}, merit);
  }
  std::vector<std::string> ids;
  for (Place& place : places_) {
    if (ids.emplace_back(place.device->id()) == device) return &place;
  }
  LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("device", device));
  return NotFound("this server has no device '", absl::Utf8SafeCEscape(device), "', only ",
                  absl::StrJoin(ids, ", "));
}

absl::StatusOr<v1::OpenSessionResponse> Registry::Open(const std::shared_ptr<Tenant>& tenant,
                                                       const std::string& peer,
                                                       const v1::OpenSessionRequest& request) {
  const std::chrono::milliseconds lease(request.lease_ms());
  if (lease.count() < 0) {
    return InvalidArgument("lease_ms must not be negative, but is ", lease.count());
  }
  Entry entry{.tenant = tenant, .peer = peer, .lease = options_.lease};
  if (lease.count() > 0)
    entry.lease = std::min(lease, std::max(options_.max_lease, options_.lease));
  LINALGD_ASSIGN_OR_RETURN(entry.pass, tenant->sessions.Enter());
  LINALGD_ASSIGN_OR_RETURN(const std::string id, wire::NewSecret());
  entry.memory = std::make_shared<core::Quota>("the session's limit", INT64_MAX);

  std::unique_lock lock(mutex_);
  LINALGD_RETURN_IF_ERROR(draining_);
  LINALGD_ASSIGN_OR_RETURN(entry.place, Choose(request.device()));
  Place& place = *entry.place;
  // It counts from now, so that sessions that open at the same moment spread out.
  ++place.sessions;
  lock.unlock();
  // The last quota is charged first, so a tenant's refused request never holds the device's room.
  auto stream = place.device->NewStream({entry.memory, place.memory, tenant->memory});
  lock.lock();
  if (!stream.ok() || !draining_.ok()) {
    --place.sessions;
    return stream.ok() ? draining_ : stream.status();
  }
  entry.session =
      std::make_shared<Session>(*place.device, *std::move(stream), tenant->catalog, meter_);
  entry.opened = Clock::now();
  entry.expiry = entry.opened + entry.lease;
  entry.number = ++last_number_;

  v1::OpenSessionResponse response;
  response.set_session_id(id);
  response.set_lease_ms(entry.lease.count());
  response.set_replica(options_.replica);
  Describe(place, *response.mutable_device());
  entry.subject().Debug(absl::StrCat("opened on ", response.device().id(), " from ", peer));
  entries_.emplace(id, std::move(entry));
  return response;
}

absl::StatusOr<Registry::Visit> Registry::OpenForOneCall(const std::shared_ptr<Tenant>& tenant,
                                                         const std::string& peer) {
  v1::OpenSessionRequest request;
  request.set_lease_ms(INT64_MAX);
  LINALGD_ASSIGN_OR_RETURN(const v1::OpenSessionResponse opened, Open(tenant, peer, request));
  LINALGD_ASSIGN_OR_RETURN(const Visit visit, Find(*tenant, opened.session_id()));
  return Visit(visit.get(), [this, visit, tenant, id = opened.session_id()](Session*) {
    Close(*tenant, id).IgnoreError();
  });
}

absl::StatusOr<Registry::Entry*> Registry::Lookup(const Tenant& tenant, const std::string& id) {
  LINALGD_RETURN_IF_ERROR(stopped_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.closing || found->second.tenant.get() != &tenant) {
    return UnknownSession();
  }
  return &found->second;
}

absl::StatusOr<Registry::Visit> Registry::Find(const Tenant& tenant, const std::string& id) {
  const std::lock_guard lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(Entry* const entry, Lookup(tenant, id));
  ++entry->visits;
  return Visit(entry->session.get(), [this, id, owner = entry->session](Session*) { Leave(id); });
}

void Registry::Leave(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(id); found != entries_.end()) {
    --found->second.visits;
    found->second.expiry = Clock::now() + found->second.lease;
  }
}

absl::Status Registry::Close(const Tenant& tenant, const std::string& id) {
  std::unique_lock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(Entry* const entry, Lookup(tenant, id));
  entry->closing = true;
  const std::shared_ptr<Session> session = entry->session;
  lock.unlock();
  Remove(id, *session, UnknownSession());
  return absl::OkStatus();
}

v1::ListSessionsResponse Registry::List(const Tenant& tenant) const {
  v1::ListSessionsResponse response;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (!tenant.admin && entry.tenant.get() != &tenant) continue;
    v1::SessionSummary& summary = *response.add_sessions();
    summary.set_number(entry.number);
    summary.set_tenant(entry.tenant->name);
    summary.set_peer(entry.peer);
    summary.set_device(entry.place->device->id());
    summary.set_memory_used_bytes(entry.memory->used());
    summary.set_age_ms((Clock::now() - entry.opened) / std::chrono::milliseconds(1));
  }
  std::sort(response.mutable_sessions()->pointer_begin(),
            response.mutable_sessions()->pointer_end(),
            [](const auto* a, const auto* b) { return a->number() < b->number(); });
  return response;
}

absl::Status Registry::Evict(const Tenant& tenant, uint64_t number) {
  if (!tenant.admin) {
    return absl::PermissionDeniedError(absl::StrCat(
        "only an admin may close a session by its number, and tenant ", tenant.name, " is none"));
  }
  const std::vector<LogSubject> closed =
      CloseIf([&](const Entry& entry) { return entry.number == number; }, UnknownSession());
  if (closed.empty()) {
    return wire::WithReason(v1::REASON_UNKNOWN_SESSION, NotFound("no session has number ", number));
  }
  closed.front().Info("closed by an admin, tenant " + tenant.name);
  return absl::OkStatus();
}

void Registry::Drain(const absl::Status& reason) {
  const std::lock_guard lock(mutex_);
  draining_ = reason;
}

void Registry::Stop(const absl::Status& reason) {
  // Clients know by these words that trying again is of no use.
  const absl::Status gone = WithContext("the session is gone", reason);
  {
    const std::lock_guard lock(mutex_);
    draining_ = reason;
    stopped_ = gone;
  }
  CloseIf([](const Entry&) { return true; }, gone);
}

std::vector<LogSubject> Registry::CloseIf(absl::FunctionRef<bool(const Entry&)> select,
                                          const absl::Status& reason) {
  std::vector<std::pair<std::string, std::shared_ptr<Session>>> selected;
  std::vector<LogSubject> subjects;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [id, entry] : entries_) {
      if (entry.closing || !select(entry)) continue;
      entry.closing = true;
      selected.emplace_back(id, entry.session);
      subjects.push_back(entry.subject());
    }
  }
  for (const auto& [id, session] : selected) Remove(id, *session, reason);
  return subjects;
}

void Registry::Remove(const std::string& id, Session& session, const absl::Status& reason) {
  session.Close(reason);
  const std::lock_guard lock(mutex_);
  const auto removed = entries_.extract(id);
  --removed.mapped().place->sessions;
  removed.mapped().subject().Debug("closed");
}

void Registry::ExpireLeases(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kInterval(500);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    const Clock::time_point now = Clock::now();
    const auto expired = [&](const Entry& entry) {
      return entry.tenant->removed || (entry.visits == 0 && entry.expiry <= now);
    };
    for (const LogSubject& subject : CloseIf(expired, UnknownSession())) {
      subject.Info("freed, since its lease ran out or its tenant was removed");
    }
  }
}

void Registry::Describe(const Place& place, v1::Device& device) {
  device.set_id(place.device->id());
  device.set_name(place.device->name());
  device.set_memory_used_bytes(place.memory->used());
  device.set_memory_limit_bytes(place.memory->limit());
  device.set_sessions(place.sessions);
}

v1::GetStatusResponse Registry::Status() const {
  v1::GetStatusResponse status;
  status.set_version(LINALGD_VERSION);
  status.set_replica(options_.replica);
  status.set_waiting_seconds(meter_.waiting_seconds());
  status.set_computing_seconds(meter_.computing_seconds());
  const std::lock_guard lock(mutex_);
  status.set_sessions(std::ssize(entries_));
  for (const Place& place : places_) {
    v1::Device& device = *status.add_devices();
    Describe(place, device);
    status.set_memory_used_bytes(status.memory_used_bytes() + device.memory_used_bytes());
    status.set_memory_limit_bytes(
        status.memory_limit_bytes() +
        std::min(device.memory_limit_bytes(), INT64_MAX - status.memory_limit_bytes()));
  }
  return status;
}

bool Registry::is_serving() const {
  const std::lock_guard lock(mutex_);
  return draining_.ok();
}

}  // namespace linalgd::server
