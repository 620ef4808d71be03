#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/config/certificates.h"
#include "server/config/config.h"

namespace linalgd::server {

// The config file of a server and the TLS files that it names, with their reloading. Not
// thread-safe.
class ConfigFile {
 public:
  // An empty `path` gives the defaults.
  static absl::StatusOr<ConfigFile> Load(const std::string& path);

  // Its `tls` names checked copies of the files, which last as long as this object.
  const Config& config() const { return config_; }

  // Reads all files again, and returns whether any has changed. A mistake, or a change that needs a
  // restart, is logged once and changes nothing.
  bool Reload();

 private:
  absl::StatusOr<bool> Read(bool running);

  std::string path_;
  std::string text_;
  Config config_;
  std::unique_ptr<Certificates> certificates_ = std::make_unique<Certificates>();
  absl::Status last_outcome_;
};

}  // namespace linalgd::server
