#include "core/cuda/jit/disk_cache.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"

namespace linalgd::core {
namespace {

namespace fs = std::filesystem;

constexpr char kExtension[] = ".kernel";

// Far above any kernel, so that a damaged file cannot exhaust memory.
constexpr uintmax_t kLargestFile = 16 << 20;

std::string Checksum(const std::string& bytes) {
  const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return absl::StrCat(absl::Hex(crc, absl::kZeroPad8));
}

fs::path FromEnvironment(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace

fs::path DiskCache::DefaultDirectory() {
  if (fs::path own = FromEnvironment("LINALGD_CACHE_DIR"); !own.empty()) return own;
  if (fs::path xdg = FromEnvironment("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "linalgd";
  if (fs::path home = FromEnvironment("HOME"); home.is_absolute()) return home / ".cache/linalgd";
  return {};
}

fs::path DiskCache::PathOf(const KernelSource& source) const {
  return directory_ / absl::StrCat(source.name, "-", Checksum(version_ + source.text), kExtension);
}

std::string DiskCache::Header(const KernelSource& source, const std::string& code) const {
  return absl::StrCat(source.text, "\n", version_, "\n", Checksum(code), "\n");
}

std::optional<std::string> DiskCache::Read(const KernelSource& source) const {
  if (directory_.empty()) return std::nullopt;
  const fs::path path = PathOf(source);
  std::string header = Header(source, "");
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size <= header.size() || size > kLargestFile) return std::nullopt;
  std::string code(size - header.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(header.data(), header.size()).read(code.data(), code.size());
  if (!file || header != Header(source, code)) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return code;
}

void DiskCache::Write(const KernelSource& source, const std::string& code) const {
  if (directory_.empty()) return;
  std::error_code error;
  // Whoever can write here chooses the code that runs on the GPU.
  if (fs::create_directories(directory_, error)) {
    fs::permissions(directory_, fs::perms::owner_all, error);
  }
  const fs::path path = PathOf(source);
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const std::string bytes = Header(source, code) + code;
  const bool whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  const bool closed = close(file) == 0;
  if (!whole || !closed || rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
  }
  Trim();
}

void DiskCache::Trim() const {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator file(directory_, error); file != fs::directory_iterator();
       file.increment(error)) {
    // A temporary file that a killed process left has the extension in its stem.
    const fs::path& path = file->path();
    if (path.extension() != kExtension && path.stem().extension() != kExtension) continue;
    const auto size = static_cast<int64_t>(file->file_size(error));
    if (!error) files.emplace_back(file->last_write_time(error), size, path);
  }
  std::ranges::sort(files, std::greater());
  int64_t total = 0;
  for (const auto& [used, size, path] : files) {
    total += size;
    if (total > max_bytes_) fs::remove(path, error);
  }
}

}  // namespace linalgd::core
