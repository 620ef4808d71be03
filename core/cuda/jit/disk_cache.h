// Compiled kernels that outlive the process.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace linalgd::core::batched {

// A file per kernel. No call fails: whatever is wrong with the directory or a file is a miss.
// Any number of threads and processes may share a directory.
class DiskCache {
 public:
  // $LINALGD_CACHE_DIR, else linalgd in $XDG_CACHE_HOME or in $HOME/.cache, else empty.
  static std::filesystem::path DefaultDirectory();

  // Sees only what was written under the same `version`. Keeps nothing if `directory` is empty.
  DiskCache(std::filesystem::path directory, std::string version)
      : directory_(std::move(directory)), version_(std::move(version)) {}

  // `name` is an identifier.
  std::optional<std::string> Read(const std::string& name) const;
  void Write(const std::string& name, const std::string& code) const;

 private:
  std::filesystem::path PathOf(const std::string& name) const;
  // What comes before `code` in its file. Its length does not depend on `code`.
  std::string Header(const std::string& name, const std::string& code) const;

  std::filesystem::path directory_;
  std::string version_;
};

}  // namespace linalgd::core::batched
