#include "server/objects/store/file.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/array/status_macros.h"

namespace linalgd::server {
namespace {

// What `call` returns, which is -1 only if it failed with the errno `expected`.
absl::StatusOr<int64_t> Checked(Disk& disk, const char* verb, const std::string& path,
                                absl::FunctionRef<int64_t()> call, int expected = 0) {
  const int64_t result = TEMP_FAILURE_RETRY(disk.Do(verb, path, call));
  const int error = errno;
  if (result >= 0 || error == expected) return result;
  const std::string cause = std::generic_category().message(error);
  spdlog::warn("the store cannot {} {}: {}", verb, path, cause);
  const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  return absl::Status(is_full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
                      absl::StrCat("the server's store cannot ", verb, " a file: ", cause));
}

// A large file passes once. Filling the system's cache with it would push out what others need, and
// takes longer than a fast disk does.
void UncacheFarBefore(int descriptor, int64_t offset) {
  constexpr int64_t kCachedBytes = 64 << 20;
  if (offset > kCachedBytes)
    posix_fadvise(descriptor, 0, offset - kCachedBytes, POSIX_FADV_DONTNEED);
}

// Replicas may run as different users of one group.
int OpenForGroup(const std::string& path, int flags) {
  return open(path.c_str(), flags | O_CLOEXEC, 0660);
}

}  // namespace

absl::Status Disk::MakeFolder(const std::string& path) {
  return Checked(*this, "make", path, [&] { return mkdir(path.c_str(), 0770); }, EEXIST).status();
}

absl::Status Disk::SyncFolder(const std::string& path) {
  LINALGD_ASSIGN_OR_RETURN(File folder, File::Open(*this, path, O_RDONLY | O_DIRECTORY));
  return folder.Sync();
}

absl::StatusOr<std::vector<std::string>> Disk::List(const std::string& folder) {
  std::vector<std::string> paths;
  const auto list = [&] {
    std::error_code error;
    for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end;
         at.increment(error)) {
      paths.push_back(at->path());
    }
    errno = error.value();
    return error ? -1 : 0;
  };
  LINALGD_RETURN_IF_ERROR(Checked(*this, "list", folder, list, ENOENT).status());
  return paths;
}

absl::StatusOr<std::optional<int64_t>> Disk::SizeOf(const std::string& path) {
  struct stat facts{};
  LINALGD_ASSIGN_OR_RETURN(
      const int64_t result,
      Checked(*this, "measure", path, [&] { return stat(path.c_str(), &facts); }, ENOENT));
  return result < 0 ? std::optional<int64_t>() : facts.st_size;
}

absl::Status Disk::Rename(const std::string& from, const std::string& to) {
  return Checked(*this, "rename", from, [&] { return rename(from.c_str(), to.c_str()); }).status();
}

absl::StatusOr<bool> Disk::Remove(const std::string& path) {
  LINALGD_ASSIGN_OR_RETURN(
      const int64_t result,
      Checked(*this, "remove", path, [&] { return unlink(path.c_str()); }, ENOENT));
  return result == 0;
}

absl::StatusOr<File> File::Open(Disk& disk, const std::string& path, int flags) {
  LINALGD_ASSIGN_OR_RETURN(const int64_t descriptor,
                           Checked(disk, "open", path, [&] { return OpenForGroup(path, flags); }));
  return File(disk, path, static_cast<int>(descriptor));
}

absl::StatusOr<std::optional<File>> File::OpenIfThere(Disk& disk, const std::string& path,
                                                      int flags) {
  LINALGD_ASSIGN_OR_RETURN(
      const int64_t descriptor,
      Checked(disk, "open", path, [&] { return OpenForGroup(path, flags); }, ENOENT));
  if (descriptor < 0) return std::optional<File>();
  return std::optional<File>(File(disk, path, static_cast<int>(descriptor)));
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<int64_t> File::Size() const {
  return Checked(*disk_, "measure", path_, [&] { return lseek(descriptor_, 0, SEEK_END); });
}

absl::StatusOr<size_t> File::Read(int64_t offset, absl::Span<std::byte> bytes) const {
  size_t done = 0;
  const auto read = [&] {
    return pread(descriptor_, bytes.data() + done, bytes.size() - done,
                 offset + static_cast<int64_t>(done));
  };
  while (done < bytes.size()) {
    LINALGD_ASSIGN_OR_RETURN(const int64_t count, Checked(*disk_, "read", path_, read));
    if (count == 0) break;
    done += count;
  }
  UncacheFarBefore(descriptor_, offset);
  return done;
}

absl::Status File::Write(int64_t offset, absl::Span<const std::byte> bytes) {
  const auto write = [&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); };
  while (!bytes.empty()) {
    LINALGD_ASSIGN_OR_RETURN(const int64_t count, Checked(*disk_, "write", path_, write));
    // Only a hint. Sync reports what goes wrong.
    sync_file_range(descriptor_, offset, count, SYNC_FILE_RANGE_WRITE);
    UncacheFarBefore(descriptor_, offset);
    offset += count;
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status File::Sync() {
  return Checked(*disk_, "sync", path_, [&] { return fsync(descriptor_); }).status();
}

absl::StatusOr<bool> File::TryLock() {
  const auto lock = [&] { return flock(descriptor_, LOCK_EX | LOCK_NB); };
  LINALGD_ASSIGN_OR_RETURN(const int64_t result, Checked(*disk_, "lock", path_, lock, EWOULDBLOCK));
  return result == 0;
}

}  // namespace linalgd::server
