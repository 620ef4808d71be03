#include "server/session/tenants.h"

#include "absl/strings/match.h"
#include "core/array/status_macros.h"
#include "proto/token.h"

namespace linalgd::server {
namespace {

// No tenant of a config file can have this name.
constexpr char kAnonymousName[] = "*";

}  // namespace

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
      chunk_calls("Write and Read calls of tenant " + name, "max_calls") {}

void Tenants::Configure(const Config& config) {
  const std::map<std::string, TenantConfig> anonymous = {
      {kAnonymousName, {.admin = true, .limits = config.limits}}};
  std::map<std::string, std::shared_ptr<Tenant>> before;
  const WriterLock lock(mutex_);
  std::swap(before, by_name_);
  by_hash_.clear();
  for (const auto& [name, settings] : config.tenants ? *config.tenants : anonymous) {
    const auto tenant = by_name_[name] =
        before.contains(name) ? before[name] : std::make_shared<Tenant>(name);
    tenant->admin = settings.admin;
    tenant->memory->set_limit(settings.limits.memory_limit);
    tenant->sessions.set_limit(settings.limits.max_sessions);
    tenant->calls.set_limit(settings.limits.max_calls);
    tenant->chunk_calls.set_limit(settings.limits.max_calls);
    for (const std::string& hash : settings.token_hashes) by_hash_.emplace_back(hash, tenant);
  }
  for (const auto& [name, tenant] : before) tenant->removed = !by_name_.contains(name);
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
