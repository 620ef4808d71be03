#include "server/registry.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "proto/token.h"

namespace linalgd::server {
namespace {

absl::Status UnknownSession() {
  return wire::WithReason(
      v1::REASON_UNKNOWN_SESSION,
      NotFound("the session is gone, with all that it held: it was closed, its lease"
               " ran out, or this server never had it"));
}

}  // namespace

Registry::Registry(core::Device& device, const Options& options)
    : device_(device),
      options_(options),
      quota_(std::make_shared<core::Quota>("the server's limit", options.memory_limit > 0
                                                                     ? options.memory_limit
                                                                     : device.usable_memory())),
      reaper_([this](const std::stop_token& stop) { ExpireLeases(stop); }) {}

Registry::~Registry() { Stop(absl::UnavailableError("the server is stopping")); }

absl::StatusOr<v1::OpenSessionResponse> Registry::Open(const std::shared_ptr<Tenant>& tenant,
                                                       const std::string& peer, int64_t lease_ms) {
  if (lease_ms < 0) return InvalidArgument("lease_ms must not be negative, but is ", lease_ms);
  Entry entry{.tenant = tenant, .peer = peer, .lease = options_.lease};
  if (lease_ms > 0) {
    entry.lease =
        std::min(std::chrono::milliseconds(lease_ms), std::max(options_.max_lease, options_.lease));
  }
  LINALGD_ASSIGN_OR_RETURN(entry.pass, tenant->sessions.Enter());
  LINALGD_ASSIGN_OR_RETURN(const std::string id, wire::NewSecret());
  // The last quota is charged first, so a tenant's refused request never holds the server's room.
  entry.memory = std::make_shared<core::Quota>("the session's limit", INT64_MAX);
  LINALGD_ASSIGN_OR_RETURN(auto stream, device_.NewStream({entry.memory, quota_, tenant->memory}));
  entry.session = std::make_shared<Session>(std::move(stream), tenant->catalog, times_);
  entry.opened = Clock::now();
  entry.expiry = entry.opened + entry.lease;

  v1::OpenSessionResponse response;
  response.set_session_id(id);
  response.set_lease_ms(entry.lease.count());
  Describe(*response.mutable_device());
  const std::lock_guard lock(mutex_);
  LINALGD_RETURN_IF_ERROR(draining_);
  entry.number = ++last_number_;
  spdlog::debug("opened session {} of tenant {}", entry.number, tenant->name);
  entries_.emplace(id, std::move(entry));
  return response;
}

absl::StatusOr<Registry::Visit> Registry::OpenForOneCall(const std::shared_ptr<Tenant>& tenant,
                                                         const std::string& peer) {
  LINALGD_ASSIGN_OR_RETURN(const v1::OpenSessionResponse opened, Open(tenant, peer, INT64_MAX));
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
  if (CloseIf([&](const Entry& entry) { return entry.number == number; }, UnknownSession()) == 0) {
    return wire::WithReason(v1::REASON_UNKNOWN_SESSION, NotFound("no session has number ", number));
  }
  spdlog::info("tenant {} closed session {}", tenant.name, number);
  return absl::OkStatus();
}

void Registry::Drain(const absl::Status& reason) {
  const std::lock_guard lock(mutex_);
  draining_ = reason;
}

void Registry::Stop(const absl::Status& reason) {
  {
    const std::lock_guard lock(mutex_);
    draining_ = stopped_ = reason;
  }
  CloseIf([](const Entry&) { return true; }, reason);
}

int Registry::CloseIf(absl::FunctionRef<bool(const Entry&)> select, const absl::Status& reason) {
  std::vector<std::pair<std::string, std::shared_ptr<Session>>> selected;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [id, entry] : entries_) {
      if (entry.closing || !select(entry)) continue;
      entry.closing = true;
      selected.emplace_back(id, entry.session);
    }
  }
  for (const auto& [id, session] : selected) Remove(id, *session, reason);
  return static_cast<int>(selected.size());
}

void Registry::Remove(const std::string& id, Session& session, const absl::Status& reason) {
  session.Close(reason);
  const std::lock_guard lock(mutex_);
  entries_.erase(id);
}

void Registry::ExpireLeases(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kInterval(100);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    const Clock::time_point now = Clock::now();
    const int expired =
        CloseIf([&](const Entry& entry) { return entry.visits == 0 && entry.expiry <= now; },
                UnknownSession());
    if (expired > 0) spdlog::info("freed {} session(s) whose lease ran out", expired);
  }
}

void Registry::Describe(v1::Device& device) const {
  device.set_id(device_.id());
  device.set_name(device_.name());
  device.set_memory_used_bytes(quota_->used());
  device.set_memory_limit_bytes(quota_->limit());
}

v1::GetStatusResponse Registry::Status() const {
  v1::GetStatusResponse status;
  status.set_version(LINALGD_VERSION);
  {
    const std::lock_guard lock(mutex_);
    status.set_sessions(std::ssize(entries_));
  }
  v1::Device& device = *status.add_devices();
  Describe(device);
  status.set_memory_used_bytes(device.memory_used_bytes());
  status.set_memory_limit_bytes(device.memory_limit_bytes());
  status.set_waiting_seconds(times_.waiting_seconds);
  status.set_computing_seconds(times_.computing_seconds);
  return status;
}

}  // namespace linalgd::server
