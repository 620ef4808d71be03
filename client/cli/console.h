// What `linalg` tells the person who runs it. Standard output is for results alone.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace linalgd::cli {

// Writes a line to standard error, in place of the progress line if one shows.
void PrintMessage(absl::string_view message);

// Writes to standard output.
absl::Status PrintResult(absl::string_view text);

// "512 B", "1.5 GiB".
std::string FormatBytes(int64_t bytes);

// Keeps a line on standard error up to date during a long transfer, if that is a terminal.
class ProgressLine {
 public:
  void operator()(int64_t done_bytes, int64_t total_bytes);

 private:
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace linalgd::cli
