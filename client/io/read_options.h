#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "core/array/dtype.h"
#include "core/array/shape.h"

namespace linalgd::io {

enum class DecimalMark { kDetect, kPoint, kComma };

struct ReadOptions {
  // The largest array to read. The default holds the largest matrix that a server factorizes.
  int64_t max_bytes = int64_t{16} << 30;
  // For delimited text that can be read both ways.
  DecimalMark decimal = DecimalMark::kDetect;
  // Told what was skipped, such as a header row.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
};

// Refuses an array that is larger than `options` allow, or than this host's memory.
absl::Status CheckSize(DType dtype, const Shape& shape, const ReadOptions& options);

}  // namespace linalgd::io
