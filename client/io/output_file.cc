#include "client/io/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <set>

#include "absl/strings/match.h"
#include "core/array/status_macros.h"
#include "core/sync/mutex.h"

namespace linalgd::io {
namespace {

absl::Status WriteError() { return absl::ErrnoToStatus(errno, "cannot write"); }

struct Drafts {
  Mutex mutex;
  std::set<std::string> paths ABSL_GUARDED_BY(mutex);
  bool discarded ABSL_GUARDED_BY(mutex) = false;
};

Drafts& AllDrafts() {
  static auto* const drafts = new Drafts();
  return *drafts;
}

}  // namespace

void OutputFile::DiscardAllDrafts() {
  Drafts& drafts = AllDrafts();
  const MutexLock lock(drafts.mutex);
  drafts.discarded = true;
  for (const std::string& path : drafts.paths) unlink(path.c_str());
}

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& path) {
  std::unique_ptr<OutputFile> file(new OutputFile);
  struct stat existing = {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (path == "-" || path == "/dev/stdout") {
    file->descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if ((exists && !S_ISREG(existing.st_mode)) || path == "/dev/stderr" ||
             absl::StartsWith(path, "/dev/fd/")) {
    file->descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  } else {
    // Renaming would also replace a file that its owner has protected.
    if (exists && access(path.c_str(), W_OK) != 0) return WriteError();
    LINALGD_RETURN_IF_ERROR(file->OpenTemporary(path));
    // Some file systems have no permissions to set, which is no reason to fail.
    if (exists) fchmod(file->descriptor_, existing.st_mode & 0777);
  }
  if (file->descriptor_ < 0) return WriteError();
  return file;
}

absl::Status OutputFile::OpenTemporary(const std::string& path) {
  // A symbolic link stays, and the file behind it is replaced.
  std::error_code error;
  std::filesystem::path destination = std::filesystem::weakly_canonical(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot write");
  destination_ = destination;
  std::random_device random;
  destination.replace_filename(absl::StrCat(".linalg-", absl::Hex(random()), absl::Hex(random())));
  Drafts& drafts = AllDrafts();
  const MutexLock lock(drafts.mutex);
  if (drafts.discarded) return absl::CancelledError("cannot write: the program is stopping");
  descriptor_ = open(destination.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) return WriteError();
  temporary_ = destination;
  drafts.paths.insert(temporary_);
  return absl::OkStatus();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  ForgetTemporary();
}

void OutputFile::ForgetTemporary() {
  Drafts& drafts = AllDrafts();
  const MutexLock lock(drafts.mutex);
  drafts.paths.erase(temporary_);
  temporary_.clear();
}

absl::Status OutputFile::Write(absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return WriteError();
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Commit() {
  if (temporary_.empty()) return absl::OkStatus();
  if (fsync(descriptor_) != 0 || std::rename(temporary_.c_str(), destination_.c_str()) != 0) {
    return WriteError();
  }
  ForgetTemporary();
  return absl::OkStatus();
}

}  // namespace linalgd::io
