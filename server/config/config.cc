#include "server/config/config.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"
#include "proto/token.h"
#include "server/config/units.h"

namespace linalgd::server {
namespace {

using Json = nlohmann::json;
// Reads the value of `key`, a dotted path.
using Reader = std::function<absl::Status(const std::string& key, const Json& value)>;
using Readers = std::map<std::string, Reader>;

absl::Status MustBe(const std::string& key, const std::string& expected) {
  return InvalidArgument(key.empty() ? "the file" : key, " must be ", expected);
}

std::string Child(const std::string& key, const std::string& name) {
  return absl::StrCat(key, key.empty() ? "" : ".", absl::CEscape(name));
}

absl::Status ReadObject(const std::string& key, const Json& value, const Readers& readers) {
  if (!value.is_object()) return MustBe(key, "an object");
  for (const auto& [name, member] : value.items()) {
    const auto reader = readers.find(name);
    if (reader == readers.end()) {
      const auto first = [](std::string* out, const auto& entry) { *out += entry.first; };
      return InvalidArgument(Child(key, name), " is unknown: expected ",
                             absl::StrJoin(readers, ", ", first));
    }
    LINALGD_RETURN_IF_ERROR(reader->second(Child(key, name), member));
  }
  return absl::OkStatus();
}

Reader Count(int64_t& count) {
  return [&count](const std::string& key, const Json& value) {
    if (!value.is_number_integer() || value.get<int64_t>() < 1)
      return MustBe(key, "a whole number above 0");
    count = value.get<int64_t>();
    return absl::OkStatus();
  };
}

Reader Size(int64_t& size) {
  return [&size](const std::string& key, const Json& value) {
    const absl::StatusOr<int64_t> bytes =
        ParseSize(value.is_string() ? value.get<std::string>() : value.dump());
    if (bytes.ok()) size = *bytes;
    return WithContext(key, bytes.status());
  };
}

Readers LimitReaders(Limits& limits) {
  return {{"memory_limit", Size(limits.memory_limit)},
          {"store_limit", Size(limits.store_limit)},
          {"share", Count(limits.share)},
          {"max_sessions", Count(limits.max_sessions)},
          {"max_calls", Count(limits.max_calls)}};
}

absl::Status ReadTls(const std::string& key, const Json& value, const std::string& directory,
                     TlsConfig& tls) {
  const auto path = [&](std::string& file) -> Reader {
    return [&](const std::string& file_key, const Json& name) {
      if (!name.is_string() || name.get<std::string>().empty())
        return MustBe(file_key, "a file name");
      file = std::filesystem::path(directory) / name.get<std::string>();
      return absl::OkStatus();
    };
  };
  LINALGD_RETURN_IF_ERROR(ReadObject(key, value,
                                     {{"cert_file", path(tls.cert_file)},
                                      {"key_file", path(tls.key_file)},
                                      {"client_ca_file", path(tls.client_ca_file)}}));
  if (tls.cert_file.empty()) return MustBe(Child(key, "cert_file"), "given");
  return tls.key_file.empty() ? MustBe(Child(key, "key_file"), "given") : absl::OkStatus();
}

// `taken` holds the hashes so far, so that none names two tenants.
absl::Status ReadTenant(const std::string& key, const Json& value, std::set<std::string>& taken,
                        TenantConfig& tenant) {
  Readers readers = LimitReaders(tenant.limits);
  readers["admin"] = [&](const std::string& admin_key, const Json& admin) {
    tenant.admin = admin == true;
    return admin.is_boolean() ? absl::OkStatus() : MustBe(admin_key, "true or false");
  };
  readers["tokens"] = [&](const std::string& list_key, const Json& list) {
    if (!list.is_array()) return MustBe(list_key, "a list");
    for (const Json& hash : list) {
      const std::string item = absl::StrCat(list_key, "[", tenant.token_hashes.size(), "]");
      if (!hash.is_string() || !wire::IsTokenHash(hash.get<std::string>())) {
        return MustBe(item, "a token's hash, \"sha256:...\", as `linalg token` prints it");
      }
      if (!taken.insert(hash.get<std::string>()).second)
        return MustBe(item, "in the file only once");
      tenant.token_hashes.push_back(hash.get<std::string>());
    }
    return absl::OkStatus();
  };
  return ReadObject(key, value, readers);
}

absl::Status ReadTenants(const Json& value, Config& config) {
  if (!value.is_object()) return MustBe("tenants", "an object");
  config.tenants.emplace();
  std::set<std::string> taken;
  for (const auto& [name, member] : value.items()) {
    const std::string key = Child("tenants", name);
    const auto is_plain = [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    };
    if (name.empty() || name.size() > 64 || !std::all_of(name.begin(), name.end(), is_plain)) {
      return MustBe(key, "named with 1 to 64 letters, digits, '-', '_' or '.'");
    }
    TenantConfig& tenant = (*config.tenants)[name] = {.limits = config.limits};
    LINALGD_RETURN_IF_ERROR(ReadTenant(key, member, taken, tenant));
  }
  return absl::OkStatus();
}

// The library would let the last of two equal keys win.
absl::StatusOr<Json> ParseJson(const std::string& text) {
  std::vector<std::set<std::string>> keys;
  absl::Status status;
  const auto watch = [&](int /*depth*/, Json::parse_event_t event, Json& parsed) {
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key &&
        !keys.back().insert(parsed.get<std::string>()).second) {
      status.Update(InvalidArgument("the key ", parsed.dump(), " comes twice"));
    }
    return true;
  };
  try {
    Json json = Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    LINALGD_RETURN_IF_ERROR(status);
    return json;
  } catch (const Json::parse_error& error) {
    // Not the library's message, which quotes what it has read.
    const auto end = text.begin() + std::min<int64_t>(error.byte, std::ssize(text));
    return InvalidArgument("line ", std::count(text.begin(), end, '\n') + 1, " is not valid JSON");
  } catch (const Json::out_of_range&) {
    return InvalidArgument("a number is too large");
  }
}

}  // namespace

absl::StatusOr<Config> ParseConfig(const std::string& json, const std::string& directory) {
  LINALGD_ASSIGN_OR_RETURN(const Json root, ParseJson(json));
  Config config;
  // Objects are read in the order of their keys, so `limits` is known before `tenants`.
  const Readers readers = {
      {"limits",
       [&](const std::string& key, const Json& value) {
         return ReadObject(key, value, LimitReaders(config.limits));
       }},
      {"max_connections", Count(config.max_connections)},
      {"tenants",
       [&](const std::string&, const Json& value) { return ReadTenants(value, config); }},
      {"tls", [&](const std::string& key, const Json& value) {
         return ReadTls(key, value, directory, config.tls.emplace());
       }}};
  LINALGD_RETURN_IF_ERROR(ReadObject("", root, readers));
  return config;
}

}  // namespace linalgd::server
