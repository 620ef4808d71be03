// Compiled kernels that outlive the process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "core/cuda/jit/kernel_source.h"

namespace linalgd::core {

// A file per kernel. No call fails: whatever is wrong with the directory or a file is a miss.
// Any number of threads and processes may share a directory.
class DiskCache {
 public:
  // $LINALGD_CACHE_DIR, else linalgd in $XDG_CACHE_HOME or in $HOME/.cache, else empty.
  static std::filesystem::path DefaultDirectory();

  // Sees only what was written under the same `version`. Keeps nothing if `directory` is empty.
  // Once the kernels of all versions pass `max_bytes`, a write removes the least recently used.
  DiskCache(std::filesystem::path directory, std::string version, int64_t max_bytes)
      : directory_(std::move(directory)), version_(std::move(version)), max_bytes_(max_bytes) {}

  std::optional<std::string> Read(const KernelSource& source) const;
  void Write(const KernelSource& source, const std::string& code) const;

 private:
  std::filesystem::path PathOf(const KernelSource& source) const;
  // What comes before `code` in its file. Its length does not depend on `code`.
  std::string Header(const KernelSource& source, const std::string& code) const;
  void Trim() const;

  std::filesystem::path directory_;
  std::string version_;
  int64_t max_bytes_;
};

}  // namespace linalgd::core
