// The log on stderr, as text or as one JSON object per line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace linalgd::server {

// `level` is debug, info, warning or error.
void StartLogging(const std::string& level, bool json);

// The session that a line of the log is about.
struct LogSubject {
  std::string tenant;
  uint64_t session = 0;  // Its number. Its id is a secret.

  void Debug(std::string_view message) const;
  void Info(std::string_view message) const;
};

}  // namespace linalgd::server
