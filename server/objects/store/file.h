// The system calls of the store. Their errors go to clients, so only the log names a path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace linalgd::server {

// Every system call passes through here, so that a test can watch it or make it fail.
class Disk {
 public:
  virtual ~Disk() = default;

  // `call` does what `verb` says, and returns -1 with errno set if it fails.
  virtual int64_t Do(const char* /*verb*/, const std::string& /*path*/,
                     absl::FunctionRef<int64_t()> call) {
    return call();
  }

  // One that exists is no error.
  absl::Status MakeFolder(const std::string& path);
  // Returns once the folder's entries would outlast a power cut.
  absl::Status SyncFolder(const std::string& path);
  // The paths in a folder, and none if there is no such folder.
  absl::StatusOr<std::vector<std::string>> List(const std::string& folder);
  // Nothing if there is no such file.
  absl::StatusOr<std::optional<int64_t>> SizeOf(const std::string& path);
  absl::Status Rename(const std::string& from, const std::string& to);
  // False if there is no such file.
  absl::StatusOr<bool> Remove(const std::string& path);
};

// An open file. It stays whole if its path is removed, or given to another file.
class File {
 public:
  // `flags` are those of open(2).
  static absl::StatusOr<File> Open(Disk& disk, const std::string& path, int flags);
  static absl::StatusOr<std::optional<File>> OpenIfThere(Disk& disk, const std::string& path,
                                                         int flags);

  File(File&& other) noexcept
      : disk_(other.disk_),
        path_(std::move(other.path_)),
        descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~File();

  const std::string& path() const { return path_; }

  absl::StatusOr<int64_t> Size() const;
  // How many bytes it got, which is fewer than asked only at the end of the file.
  absl::StatusOr<size_t> Read(int64_t offset, absl::Span<std::byte> bytes) const;
  // Also has the disk start on these bytes, so that Sync has little left to wait for.
  absl::Status Write(int64_t offset, absl::Span<const std::byte> bytes);
  absl::Status Sync();
  // False if another File has the lock, in any process. Closing the file, or dying, releases it.
  absl::StatusOr<bool> TryLock();

 private:
  File(Disk& disk, std::string path, int descriptor)
      : disk_(&disk), path_(std::move(path)), descriptor_(descriptor) {}

  Disk* disk_;
  std::string path_;
  int descriptor_;
};

inline absl::Span<std::byte> BytesOf(std::string& text) {
  return {reinterpret_cast<std::byte*>(text.data()), text.size()};
}

}  // namespace linalgd::server
