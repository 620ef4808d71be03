// The config file. docs/security.md describes it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace linalgd::server {

struct TlsConfig {
  std::string cert_file;
  std::string key_file;
  std::string client_ca_file;  // If set, every client needs a certificate from this authority.

  bool operator==(const TlsConfig&) const = default;
};

// What one tenant may hold.
struct Limits {
  int64_t memory_limit = INT64_MAX;
  int64_t store_limit = INT64_MAX;  // Bytes on disk, of what it has published.
  int64_t share = 1;                // Of a busy device's time, relative to the other tenants'.
  int64_t max_sessions = 1024;
  int64_t max_calls = 2048;
};

struct TenantConfig {
  std::vector<std::string> token_hashes;
  bool admin = false;
  Limits limits;
};

struct Config {
  std::optional<TlsConfig> tls;
  // Without it no token is needed, and all callers are one tenant with `limits`.
  std::optional<std::map<std::string, TenantConfig>> tenants;
  Limits limits;
  int64_t max_connections = 8192;

  bool IsSafeBeyondLoopback() const { return tls && (tenants || !tls->client_ca_file.empty()); }
};

// A refusal names the key, and never quotes a token. Relative paths are taken from `directory`.
absl::StatusOr<Config> ParseConfig(const std::string& json, const std::string& directory);

}  // namespace linalgd::server
