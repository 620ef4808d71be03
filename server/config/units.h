// Quantities as operators write them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace linalgd::server {

// Bytes above 0, from "4096", "8GiB", "1.5GB" and the like.
absl::StatusOr<int64_t> ParseSize(const std::string& text);

// 1 ms to a year, from "500ms", "30s", "1h30m" and the like.
absl::StatusOr<std::chrono::milliseconds> ParseDuration(const std::string& text);

}  // namespace linalgd::server
