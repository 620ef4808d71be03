#include "core/cuda/jit/disk_cache.h"

#include <unistd.h>
#include <zlib.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace linalgd::core::batched {
namespace {

namespace fs = std::filesystem;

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

fs::path DiskCache::PathOf(const std::string& name) const {
  return directory_ / absl::StrCat(name, "-", Checksum(version_), ".kernel");
}

std::string DiskCache::Header(const std::string& name, const std::string& code) const {
  return absl::StrCat(name, "\n", version_, "\n", Checksum(code), "\n");
}

std::optional<std::string> DiskCache::Read(const std::string& name) const {
  if (directory_.empty()) return std::nullopt;
  const fs::path path = PathOf(name);
  std::string header = Header(name, "");
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size <= header.size() || size > kLargestFile) return std::nullopt;
  std::string code(size - header.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(header.data(), header.size()).read(code.data(), code.size());
  if (!file || header != Header(name, code)) return std::nullopt;
  return code;
}

void DiskCache::Write(const std::string& name, const std::string& code) const {
  if (directory_.empty()) return;
  std::error_code error;
  // Whoever can write here chooses the code that runs on the GPU.
  if (fs::create_directories(directory_, error)) {
    fs::permissions(directory_, fs::perms::owner_all, error);
  }
  const fs::path path = PathOf(name);
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const std::string bytes = Header(name, code) + code;
  const bool whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  const bool closed = close(file) == 0;
  if (!whole || !closed || rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
  }
}

}  // namespace linalgd::core::batched
