// Reading a file's content in tests.
#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "client/io/array_file.h"

namespace linalgd::io {

// The rows of the array, one per line; or the refusal, for a file called "f".
inline std::string Outcome(const std::string& content, const ReadOptions& options = {}) {
  const absl::StatusOr<HostArray> array = ReadArrayBytes(content, "f", options);
  if (!array.ok()) return std::string(array.status().message());
  return WriteArrayBytes("-", *array).value();
}

}  // namespace linalgd::io
