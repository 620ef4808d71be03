#pragma once

#include <cstdint>
#include <functional>
#include <optional>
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
  // How many rows of delimited text stand above its data, with blank ones and comments. If empty,
  // the content decides.
  std::optional<int64_t> header_rows;
  // Told what was skipped, such as a header row.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  // Called if the first of several rows is 0, 1, 2 and so on, as in the header that pandas writes.
  std::function<void()> on_numbered_first_row = [] {};
};

// Refuses an array that is larger than `options` allow, or than this host's memory.
absl::Status CheckSize(DType dtype, const Shape& shape, const ReadOptions& options);

}  // namespace linalgd::io
