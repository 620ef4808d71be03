#include "server/session/tenants.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/array/status_macros.h"
#include "proto/token.h"

namespace linalgd::server {
namespace {

// No tenant of a config file can have this name.
constexpr char kAnonymousName[] = "*";

void SetLimits(Tenant& tenant, const TenantConfig& settings) {
  // No count comes near this, and sums of it do not overflow.
  constexpr int64_t kNoLimit = INT32_MAX;
  // Our clients move a transfer over up to this many connections.
  constexpr int64_t kTransfersPerCall = 32;
  constexpr int64_t kMaxWaitingTransfers = 8192;
  const int64_t sessions = std::min(settings.limits.max_sessions, kNoLimit);
  const int64_t calls = std::min(settings.limits.max_calls, kNoLimit);
  tenant.admin = settings.admin;
  tenant.memory->set_limit(settings.limits.memory_limit);
  tenant.share->share = settings.limits.share;
  tenant.sessions.set_limit(sessions);
  tenant.calls.set_limit(calls);
  // A session's last try may have lost its connection before its first message.
  tenant.possible_resumes.set_limit(2 * sessions);
  tenant.chunk_calls.set_limit(calls + std::min(kTransfersPerCall * calls, kMaxWaitingTransfers));
  tenant.transfers.set_width(calls);
}

}  // namespace

ConcurrencyLimit::Permit ConcurrencyLimit::AcquireBeyondLimit() {
  ++open_;
  return Permit(this);
}

absl::StatusOr<ConcurrencyLimit::Permit> ConcurrencyLimit::Acquire() {
  Permit permit(this);
  if (++open_ <= limit_) return permit;
  return ResourceExhausted(limit_.load(), " ", what_, " are open, which is the limit (", key_, ")");
}

Tenant::Tenant(std::string tenant_name)
    : name(std::move(tenant_name)),
      memory(std::make_shared<core::Quota>("the memory_limit of tenant " + name, 0)),
      sessions("sessions of tenant " + name, "max_sessions"),
      calls("calls of tenant " + name, "max_calls"),
      possible_resumes("op streams of tenant " + name, "max_sessions"),
      chunk_calls("Write and Read calls of tenant " + name, "max_calls, and those that may wait") {}

Usage::OfTenant Tenant::usage() const {
  return {.name = name,
          .sessions = sessions.open(),
          .memory_used = memory->used(),
          .memory_limit = memory->limit(),
          .share = share->share,
          .device_seconds = share->time.device_seconds,
          .queued_seconds = share->time.queued_seconds,
          .merged_solves = solves.merged()};
}

void Tenants::Configure(const Config& config) {
  const std::map<std::string, TenantConfig> anonymous = {
      {kAnonymousName, {.admin = true, .limits = config.limits}}};
  const auto& configured = config.tenants ? *config.tenants : anonymous;
  std::map<std::string, std::shared_ptr<Tenant>> by_name;
  std::vector<std::pair<std::string, std::shared_ptr<Tenant>>> by_hash;
  const WriterLock lock(mutex_);
  for (const auto& [name, settings] : configured) {
    const auto tenant = by_name[name] =
        by_name_.contains(name) ? by_name_[name] : std::make_shared<Tenant>(name);
    for (const std::string& hash : settings.token_hashes) by_hash.emplace_back(hash, tenant);
    if (set_up_catalog_) set_up_catalog_(name, tenant->catalog, settings.limits.store_limit);
  }
  for (const auto& [name, settings] : configured) SetLimits(*by_name[name], settings);
  for (const auto& [name, tenant] : by_name_) tenant->removed = !by_name.contains(name);
  std::swap(by_name_, by_name);
  std::swap(by_hash_, by_hash);
  anonymous_ = config.tenants ? nullptr : by_name_[kAnonymousName];
  ++version_;
}

absl::StatusOr<std::shared_ptr<Tenant>> Tenants::Authenticate(
    absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  const ReaderLock lock(mutex_);
  if (anonymous_) return anonymous_;
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token: set LINALGD_TOKEN, or send 'authorization: Bearer TOKEN'");
  }
  const std::string hash = wire::HashToken(authorization.substr(kScheme.size()));
  std::shared_ptr<Tenant> found;
  for (const auto& [known, tenant] : by_hash_) {
    if (wire::SameHash(known, hash)) found = tenant;
  }
  if (found) return found;
  return absl::UnauthenticatedError("this server does not know the token");
}

std::vector<std::shared_ptr<Tenant>> Tenants::All() const {
  const ReaderLock lock(mutex_);
  std::vector<std::shared_ptr<Tenant>> all;
  all.reserve(by_name_.size());
  for (const auto& [name, tenant] : by_name_) all.push_back(tenant);
  return all;
}

}  // namespace linalgd::server
