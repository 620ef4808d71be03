#include "server/config/config_file.h"

#include <spdlog/spdlog.h>

#include <filesystem>
#include <utility>

#include "core/array/status_macros.h"
#include "proto/text_file.h"

namespace linalgd::server {
namespace {

absl::Status CheckNeedsNoRestart(const Config& before, const Config& after) {
  if (before.tls.has_value() != after.tls.has_value()) {
    return InvalidArgument("tls is added or removed only at a restart");
  }
  if (before.tls && before.tls->client_ca_file.empty() != after.tls->client_ca_file.empty()) {
    return InvalidArgument("tls.client_ca_file is added or removed only at a restart");
  }
  if (before.tenants && !after.tenants) {
    return InvalidArgument("tenants is missing, which would let anyone in; that takes a restart");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ConfigFile> ConfigFile::Load(const std::string& path) {
  ConfigFile file;
  file.path_ = path;
  if (!path.empty()) LINALGD_RETURN_IF_ERROR(WithContext(path, file.Read(false).status()));
  return file;
}

absl::StatusOr<bool> ConfigFile::Read(bool running) {
  LINALGD_ASSIGN_OR_RETURN(std::string text, wire::ReadTextFile(path_));
  LINALGD_ASSIGN_OR_RETURN(Config config,
                           ParseConfig(text, std::filesystem::path(path_).parent_path()));
  if (running) LINALGD_RETURN_IF_ERROR(CheckNeedsNoRestart(config_, config));
  bool renewed = false;
  if (config.tls) {
    LINALGD_ASSIGN_OR_RETURN(renewed, certificates_->Update(*config.tls));
    config.tls = certificates_->copies();
  }
  if (text == text_) return renewed;
  text_ = std::move(text);
  config_ = std::move(config);
  return true;
}

bool ConfigFile::Reload() {
  if (path_.empty()) return false;
  const absl::StatusOr<bool> changed = Read(true);
  const bool outcome_changed = std::exchange(last_outcome_, changed.status()) != changed.status();
  if (!changed.ok() && outcome_changed) {
    spdlog::error("keeping the old config: {}: {}", path_, std::string(changed.status().message()));
  } else if (changed.ok() && (*changed || outcome_changed)) {
    spdlog::info("reloaded {}", path_);
  }
  return changed.value_or(false);
}

}  // namespace linalgd::server
