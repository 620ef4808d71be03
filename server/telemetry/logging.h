// The log on stderr, as text or as one JSON object per line.
#pragma once

#include <cstdint>
#include <string>

namespace linalgd::server {

// `level` is debug, info, warning or error.
void StartLogging(const std::string& level, bool json);

// The session that a line of the log is about.
struct LogSubject {
  std::string tenant;
  uint64_t session = 0;  // Its number. Its id is a secret.

  void Debug(const std::string& message) const;
  void Info(const std::string& message) const;
};

}  // namespace linalgd::server
