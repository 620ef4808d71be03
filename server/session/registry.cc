#include "server/session/registry.h"

#include <algorithm>
#include <exception>
#include <future>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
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
    : meter_(meter), options_(options), unknown_session_(UnknownSession()) {
  for (core::Device* const device : devices) {
    const int64_t limit = options.memory_limit > 0 ? options.memory_limit : device->usable_memory();
    const std::string name =
        devices.size() > 1 ? "the limit of " + device->id() : "the server's limit";
    devices_.push_back({device, std::make_shared<core::Quota>(name, limit),
                        std::make_unique<DeviceQueue>(DeviceProfile::Of(*device))});
  }
  reaper_ = std::jthread([this] { Reap(); });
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
  Entry entry{.tenant = tenant, .peer = peer, .lease = options_.lease, .subject = {tenant->name}};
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
  absl::Cleanup uncount = [&] {
    const MutexLock again(mutex_);
    --state.sessions;
  };
  // The last quota is charged first, so a request above the tenant's limit never counts against
  // the device.
  LINALGD_ASSIGN_OR_RETURN(auto stream,
                           state.device->NewStream({entry.memory, state.memory, tenant->memory}));
  entry.session =
      std::make_shared<Session>(*state.device, std::move(stream), tenant->catalog, meter_,
                                Sharing{*state.queue, tenant->share, tenant->solves});
  entry.opened = Clock::now();
  entry.expiry = entry.opened + entry.lease;
  v1::OpenSessionResponse response;
  response.set_session_id(id);
  response.set_lease_ms(entry.lease.count());
  response.set_replica(options_.replica);

  const MutexLock again(mutex_);
  LINALGD_RETURN_IF_ERROR(draining_);
  Describe(state, *response.mutable_device());
  entry.subject.session = ++last_number_;
  entry.subject.Debug(absl::StrCat("opened on ", response.device().id(), " from ", peer));
  entries_.emplace(id, std::move(entry));
  std::move(uncount).Cancel();
  return response;
}

absl::StatusOr<Registry::SessionRef> Registry::OpenForOneCall(const std::shared_ptr<Tenant>& tenant,
                                                              const std::string& peer) {
  v1::OpenSessionRequest request;
  request.set_lease_ms(INT64_MAX);
  LINALGD_ASSIGN_OR_RETURN(const v1::OpenSessionResponse opened, Open(tenant, peer, request));
  absl::Cleanup close = [&] { Close(*tenant, opened.session_id()).IgnoreError(); };
  LINALGD_ASSIGN_OR_RETURN(const SessionRef session, Find(*tenant, opened.session_id()));
  SessionRef owner(session.get(), [this, session, tenant, id = opened.session_id()](Session*) {
    Close(*tenant, id).IgnoreError();
  });
  std::move(close).Cancel();
  return owner;
}

absl::StatusOr<Registry::Entries::value_type*> Registry::Lookup(const Tenant& tenant,
                                                                const std::string& id) {
  LINALGD_RETURN_IF_ERROR(stopped_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.closing || found->second.tenant.get() != &tenant) {
    return unknown_session_;
  }
  return &*found;
}

absl::StatusOr<Registry::SessionRef> Registry::Find(const Tenant& tenant, const std::string& id,
                                                    std::function<bool()> has_left) {
  std::string key = id;
  MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(Entries::value_type* const item, Lookup(tenant, id));
  std::list<User>& users = item->second.users;
  const auto user = users.insert(users.end(), {std::move(has_left)});
  const std::shared_ptr<Session> session = item->second.session;
  // If this throws, it calls its deleter.
  lock.unlock();
  return SessionRef(session.get(),
                    [this, key = std::move(key), user, session](Session*) { Release(key, user); });
}

void Registry::Release(const std::string& id, std::list<User>::iterator user) {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (!user->left) entry.expiry = Clock::now() + entry.lease;
  entry.users.erase(user);
}

absl::Status Registry::Close(const Tenant& tenant, const std::string& id) {
  MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(Entries::value_type* const item, Lookup(tenant, id));
  item->second.closing = true;
  lock.unlock();
  Remove(*item, unknown_session_);
  return absl::OkStatus();
}

v1::ListSessionsResponse Registry::List(const Tenant& tenant) const {
  v1::ListSessionsResponse response;
  const MutexLock lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (!tenant.admin && entry.tenant.get() != &tenant) continue;
    v1::SessionSummary& summary = *response.add_sessions();
    summary.set_number(entry.subject.session);
    summary.set_tenant(entry.tenant->name);
    summary.set_peer(entry.peer);
    summary.set_device(entry.device_state->device->id());
    summary.set_memory_used_bytes(entry.memory->used());
    summary.set_device_seconds(entry.session->device_time().device_seconds);
    summary.set_queued_seconds(entry.session->device_time().queued_seconds);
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
  MutexLock lock(mutex_);
  const auto found = std::ranges::find_if(entries_, [&](const Entries::value_type& item) {
    return item.second.subject.session == number && !item.second.closing;
  });
  if (found == entries_.end()) {
    return wire::WithReason(v1::REASON_UNKNOWN_SESSION, NotFound("no session has number ", number));
  }
  Entries::value_type& item = *found;
  item.second.subject.Info("closed by an admin, tenant " + tenant.name);
  item.second.closing = true;
  lock.unlock();
  Remove(item, unknown_session_);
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
  const MutexLock lock(mutex_);
  draining_ = reason;
  stopped_ = gone;
  stopping_.NotifyAll();
  while (!entries_.empty()) stopping_.Wait(mutex_);
}

void Registry::Remove(const Entries::value_type& item, const absl::Status& reason) {
  item.second.session->Close(reason);
  const MutexLock lock(mutex_);
  const auto removed = entries_.extract(item.first);
  --removed.mapped().device_state->sessions;
  removed.mapped().subject.Debug("closed");
  if (!stopped_.ok() && entries_.empty()) stopping_.NotifyAll();
}

bool Registry::HasExpired(Entry& entry) {
  // Asking whether a user has left is slow, and one that is not held up notices by itself.
  constexpr std::chrono::milliseconds kLongCall(250);
  const Clock::time_point now = Clock::now();
  for (User& user : entry.users) {
    if (user.left) continue;
    if (entry.session->busy_since() > now - kLongCall) return false;
    user.left = user.has_left && user.has_left();
    if (!user.left) return false;
    entry.expiry = now + entry.lease;
  }
  return entry.expiry <= now;
}

void Registry::Reap() {
  constexpr std::chrono::milliseconds kInterval(500);
  std::list<std::future<void>> closers;
  const MutexLock lock(mutex_);
  while (stopped_.ok() || !entries_.empty()) {
    for (Entries::value_type& item : entries_) {
      Entry& entry = item.second;
      if (entry.closing || (stopped_.ok() && !entry.tenant->removed && !HasExpired(entry)))
        continue;
      try {
        std::future<void>& closer = closers.emplace_back();
        const absl::Status reason = stopped_.ok() ? unknown_session_ : stopped_;
        closer = std::async(std::launch::async, [this, &item, reason] { Remove(item, reason); });
      } catch (const std::exception&) {
        break;  // The host is out of memory or of threads, so try again later.
      }
      entry.closing = true;
      if (stopped_.ok())
        entry.subject.Info("freed, since its lease ran out or its tenant was removed");
    }
    stopping_.WaitUntil(mutex_, Clock::now() + kInterval);
    closers.remove_if([](const std::future<void>& closer) {
      return !closer.valid() ||
             closer.wait_for(Clock::duration::zero()) == std::future_status::ready;
    });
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
