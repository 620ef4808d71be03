#include "server/registry.h"

#include <spdlog/spdlog.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "core/array/status_macros.h"

namespace linalgd::server {
namespace {

absl::StatusOr<std::string> RandomId() {
  std::string bytes(16, '\0');
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    return absl::ErrnoToStatus(errno, "cannot draw a session id");
  }
  return absl::BytesToHexString(bytes);
}

}  // namespace

Registry::Registry(core::Device& device, const Options& options)
    : device_(device),
      options_(options),
      quota_(std::make_shared<core::Quota>("the server's limit", options.memory_limit > 0
                                                                     ? options.memory_limit
                                                                     : device.usable_memory())),
      reaper_([this](const std::stop_token& stop) { ExpireLeases(stop); }) {}

Registry::~Registry() { CloseAll(); }

absl::StatusOr<v1::OpenSessionResponse> Registry::Open(const v1::OpenSessionRequest& request) {
  if (request.lease_ms() < 0) {
    return InvalidArgument("lease_ms must not be negative, but is ", request.lease_ms());
  }
  const std::chrono::milliseconds asked(request.lease_ms());
  const auto lease = asked.count() == 0
                         ? options_.lease
                         : std::min(asked, std::max(options_.max_lease, options_.lease));
  LINALGD_ASSIGN_OR_RETURN(const std::string id, RandomId());
  LINALGD_ASSIGN_OR_RETURN(auto stream, device_.NewStream({quota_}));
  auto session = std::make_shared<Session>(std::move(stream), catalog_);

  v1::OpenSessionResponse response;
  response.set_session_id(id);
  response.set_lease_ms(lease.count());
  Describe(*response.mutable_device());
  const std::lock_guard lock(mutex_);
  entries_[id] = {std::move(session), lease, Clock::now() + lease};
  return response;
}

absl::StatusOr<Registry::Visit> Registry::OpenForOneCall() {
  v1::OpenSessionRequest request;
  request.set_lease_ms(options_.max_lease.count());
  LINALGD_ASSIGN_OR_RETURN(const v1::OpenSessionResponse opened, Open(request));
  LINALGD_ASSIGN_OR_RETURN(const Visit visit, Find(opened.session_id()));
  return Visit(visit.get(),
               [this, visit, id = opened.session_id()](Session*) { Close(id).IgnoreError(); });
}

absl::StatusOr<Registry::Visit> Registry::Find(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.closing) return UnknownSession();
  Entry& entry = found->second;
  ++entry.visits;
  return Visit(entry.session.get(), [this, id, owner = entry.session](Session*) { Leave(id); });
}

void Registry::Leave(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(id); found != entries_.end()) {
    --found->second.visits;
    found->second.expiry = Clock::now() + found->second.lease;
  }
}

absl::Status Registry::Close(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || std::exchange(found->second.closing, true))
    return UnknownSession();
  const std::shared_ptr<Session> session = found->second.session;
  lock.unlock();
  Remove(id, *session);
  return absl::OkStatus();
}

void Registry::CloseAll() {
  CloseIf([](const Entry&) { return true; });
}

int Registry::CloseIf(absl::FunctionRef<bool(const Entry&)> select) {
  std::vector<std::pair<std::string, std::shared_ptr<Session>>> selected;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [id, entry] : entries_) {
      if (entry.closing || !select(entry)) continue;
      entry.closing = true;
      selected.emplace_back(id, entry.session);
    }
  }
  for (const auto& [id, session] : selected) Remove(id, *session);
  return static_cast<int>(selected.size());
}

void Registry::Remove(const std::string& id, Session& session) {
  session.Close();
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
        CloseIf([&](const Entry& entry) { return entry.visits == 0 && entry.expiry <= now; });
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
  return status;
}

}  // namespace linalgd::server
