#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/config.h"

namespace linalgd::server {

// The config file of a server, from its start on. Not thread-safe.
class ConfigFile {
 public:
  // An empty `path` gives the defaults. Also checks the certificates that the file names.
  static absl::StatusOr<ConfigFile> Load(const std::string& path);

  const Config& config() const { return config_; }

  // Reads the file again, and returns whether config() has changed. A mistake, or a change that
  // needs a restart, is logged once and leaves config() as it is.
  bool Reload();

 private:
  absl::StatusOr<Config> Read() const;

  std::string path_;
  absl::StatusOr<std::string> text_;
  Config config_;
};

}  // namespace linalgd::server
