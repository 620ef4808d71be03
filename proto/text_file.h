#pragma once

#include <cerrno>
#include <fstream>
#include <sstream>
#include <string>

#include "absl/status/statusor.h"

namespace linalgd::wire {

// All of a small file of settings: a certificate, a key, a token or a config.
inline absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  const std::ifstream file(path);
  if (!file)
    return absl::InvalidArgumentError(absl::ErrnoToStatus(errno, "cannot read " + path).message());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace linalgd::wire
