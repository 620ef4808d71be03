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
    devices_.push_back({device, std::make_shared<core::Quota>(name, limit)});
  }
  lease_thread_ = std::jthread([this](const std::stop_token& stop) { ExpireLeases(stop); });
}

Registry::~Registry() { Stop(absl::UnavailableError("the server is stopping")); }

absl::StatusOr<Registry::DeviceState*> Registry::ChooseDevice(const std::string& device) {
  if (device.empty()) {
    // Sessions take their memory after they open, so small differences in free memory mean nothing.
    const auto preference = [](const DeviceState& state) {
      constexpr int64_t kMiB = 1 << 20;
      const int64_t free_mib = state.memory->limit() / kMiB - state.memory->used() / kMiB;
      return std::pair(free_mib, -state.sessions);
    };
    return &*std::ranges::max_element(devices_, {}, preference);
  }
  std::vector<std::string> ids;
  for (DeviceState& state : devices_) {
    if (ids.emplace_back(state.device->id()) == device) return &state;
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
  LINALGD_ASSIGN_OR_RETURN(entry.permit, tenant->sessions.Acquire());
  LINALGD_ASSIGN_OR_RETURN(const std::string id, wire::NewSecret());
  entry.memory = std::make_shared<core::Quota>("the session's limit", INT64_MAX);

  MutexLock lock(mutex_);
  LINALGD_RETURN_IF_ERROR(draining_);
  LINALGD_ASSIGN_OR_RETURN(entry.device_state, ChooseDevice(request.device()));
  DeviceState& state = *entry.device_state;
  // It counts from now, so that sessions that open at the same moment spread out.
  ++state.sessions;
  lock.unlock();
  // The last quota is charged first, so a request above the tenant's limit never counts against
  // the device.
  auto stream = state.device->NewStream({entry.memory, state.memory, tenant->memory});
  lock.lock();
  if (!stream.ok() || !draining_.ok()) {
    --state.sessions;
    return stream.ok() ? draining_ : stream.status();
  }
  entry.session =
      std::make_shared<Session>(*state.device, *std::move(stream), tenant->catalog, meter_);
  entry.opened = Clock::now();
  entry.expiry = entry.opened + entry.lease;
  entry.number = ++last_number_;

  v1::OpenSessionResponse response;
  response.set_session_id(id);
  response.set_lease_ms(entry.lease.count());
  response.set_replica(options_.replica);
  Describe(state, *response.mutable_device());
  entry.subject().Debug(absl::StrCat("opened on ", response.device().id(), " from ", peer));
  entries_.emplace(id, std::move(entry));
  return response;
}

absl::StatusOr<Registry::SessionRef> Registry::OpenForOneCall(const std::shared_ptr<Tenant>& tenant,
                                                              const std::string& peer) {
  v1::OpenSessionRequest request;
  request.set_lease_ms(INT64_MAX);
  LINALGD_ASSIGN_OR_RETURN(const v1::OpenSessionResponse opened, Open(tenant, peer, request));
  LINALGD_ASSIGN_OR_RETURN(const SessionRef session, Find(*tenant, opened.session_id()));
  return SessionRef(session.get(), [this, session, tenant, id = opened.session_id()](Session*) {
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

absl::StatusOr<Registry::SessionRef> Registry::Find(const Tenant& tenant, const std::string& id) {
  const MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(Entry* const entry, Lookup(tenant, id));
  ++entry->references;
  return SessionRef(entry->session.get(),
                    [this, id, owner = entry->session](Session*) { Release(id); });
}

void Registry::Release(const std::string& id) {
  const MutexLock lock(mutex_);
  if (const auto found = entries_.find(id); found != entries_.end()) {
    --found->second.references;
    found->second.expiry = Clock::now() + found->second.lease;
  }
}

absl::Status Registry::Close(const Tenant& tenant, const std::string& id) {
  MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(Entry* const entry, Lookup(tenant, id));
  entry->closing = true;
  const std::shared_ptr<Session> session = entry->session;
  lock.unlock();
  Remove(id, *session, UnknownSession());
  return absl::OkStatus();
}

v1::ListSessionsResponse Registry::List(const Tenant& tenant) const {
  v1::ListSessionsResponse response;
  const MutexLock lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (!tenant.admin && entry.tenant.get() != &tenant) continue;
    v1::SessionSummary& summary = *response.add_sessions();
    summary.set_number(entry.number);
    summary.set_tenant(entry.tenant->name);
    summary.set_peer(entry.peer);
    summary.set_device(entry.device_state->device->id());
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
  const MutexLock lock(mutex_);
  draining_ = reason;
}

void Registry::Stop(const absl::Status& reason) {
  // The clients of release 0.1 know it by its first words, and later ones by its reason.
  const absl::Status gone =
      wire::WithReason(v1::REASON_SESSION_LOST, WithContext("the session is gone", reason));
  {
    const MutexLock lock(mutex_);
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
    const MutexLock lock(mutex_);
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
  const MutexLock lock(mutex_);
  const auto removed = entries_.extract(id);
  --removed.mapped().device_state->sessions;
  removed.mapped().subject().Debug("closed");
}

void Registry::ExpireLeases(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kInterval(500);
  Mutex mutex;
  MutexLock lock(mutex);
  std::condition_variable_any timer;
  while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    const Clock::time_point now = Clock::now();
    const auto expired = [&](const Entry& entry) {
      return entry.tenant->removed || (entry.references == 0 && entry.expiry <= now);
    };
    for (const LogSubject& subject : CloseIf(expired, UnknownSession())) {
      subject.Info("freed, since its lease ran out or its tenant was removed");
    }
  }
}

void Registry::Describe(const DeviceState& state, v1::Device& device) const {
  device.set_id(state.device->id());
  device.set_name(state.device->name());
  device.set_memory_used_bytes(state.memory->used());
  device.set_memory_limit_bytes(state.memory->limit());
  device.set_sessions(state.sessions);
}

v1::GetStatusResponse Registry::Status() const {
  v1::GetStatusResponse status;
  status.set_version(LINALGD_VERSION);
  status.set_replica(options_.replica);
  status.set_waiting_seconds(meter_.waiting_seconds());
  status.set_computing_seconds(meter_.computing_seconds());
  const MutexLock lock(mutex_);
  status.set_sessions(std::ssize(entries_));
  for (const DeviceState& state : devices_) {
    v1::Device& device = *status.add_devices();
    Describe(state, device);
    status.set_memory_used_bytes(status.memory_used_bytes() + device.memory_used_bytes());
    status.set_memory_limit_bytes(
        status.memory_limit_bytes() +
        std::min(device.memory_limit_bytes(), INT64_MAX - status.memory_limit_bytes()));
  }
  return status;
}

bool Registry::is_serving() const {
  const MutexLock lock(mutex_);
  return draining_.ok();
}

}  // namespace linalgd::server
