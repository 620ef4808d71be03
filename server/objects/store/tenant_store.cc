#include "server/objects/store/tenant_store.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "core/array/status_macros.h"
#include "proto/token.h"

namespace linalgd::server {
namespace {

constexpr char kSuffix[] = ".linalgd";
// A turn lasts three syncs, unless its server hangs.
constexpr std::chrono::seconds kLongestWaitForTurn{30};
// Of one width, so that a new number overwrites the old one in a single sector.
constexpr size_t kCounterBytes = 21;

}  // namespace

absl::Status TenantStore::MakeRoot(const std::string& root) {
  std::error_code error;
  if (std::filesystem::create_directories(root, error)) sync();
  if (error || access(root.c_str(), R_OK | W_OK | X_OK) != 0) {
    return absl::ErrnoToStatus(error ? error.value() : errno,
                               absl::StrCat("cannot keep a store in the folder ", root));
  }
  return absl::OkStatus();
}

TenantStore::TenantStore(Disk& disk, std::string root, const std::string& tenant)
    : disk_(disk),
      root_(std::move(root)),
      folder_(absl::StrCat(root_, "/", wire::Sha256(tenant))),
      partials_(folder_ + "/partial") {}

std::string TenantStore::PathOf(const std::string& name) const {
  return absl::StrCat(folder_, "/", wire::Sha256(name), kSuffix);
}

absl::StatusOr<Head> TenantStore::Put(const std::string& name, int64_t least_size,
                                      absl::FunctionRef<absl::Status(File&, Head&)> write) {
  {
    const MutexLock lock(mutex_);
    while (partial_bytes_ > 0 && least_size > limit_ - partial_bytes_) partial_ended_.Wait(mutex_);
    partial_bytes_ += least_size;
  }
  const absl::Cleanup end_partial = [&] {
    const MutexLock lock(mutex_);
    partial_bytes_ -= least_size;
    partial_ended_.NotifyAll();
  };
  LINALGD_ASSIGN_OR_RETURN(File partial, Begin(name, least_size));
  absl::Cleanup discard = [&] { disk_.Remove(partial.path()).IgnoreError(); };
  Head head{.name = name};
  LINALGD_RETURN_IF_ERROR(write(partial, head));
  // Before the turn, since this one is long.
  LINALGD_RETURN_IF_ERROR(partial.Sync());
  LINALGD_RETURN_IF_ERROR(Commit(partial, head));
  std::move(discard).Cancel();
  LINALGD_RETURN_IF_ERROR(
      WithContext("it is published, but may not outlast a power cut", disk_.SyncFolder(folder_)));
  return head;
}

absl::StatusOr<File> TenantStore::Begin(const std::string& name, int64_t least_size) {
  LINALGD_ASSIGN_OR_RETURN(const std::string unique, wire::NewSecret());
  LINALGD_RETURN_IF_ERROR(disk_.MakeFolder(folder_));
  LINALGD_RETURN_IF_ERROR(disk_.MakeFolder(partials_));
  const MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(const Turn turn, TakeTurn());
  LINALGD_RETURN_IF_ERROR(RemoveUnlockedPartials(turn));
  LINALGD_RETURN_IF_ERROR(UsageWith(turn, name, least_size).status());
  LINALGD_ASSIGN_OR_RETURN(
      File partial, File::Open(disk_, partials_ + "/" + unique, O_WRONLY | O_CREAT | O_EXCL));
  // Nobody else can have tried for this lock, since that takes a turn.
  LINALGD_RETURN_IF_ERROR(partial.TryLock().status());
  return partial;
}

absl::Status TenantStore::Commit(File& partial, Head& head) {
  const MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(Turn turn, TakeTurn());
  LINALGD_ASSIGN_OR_RETURN(Usage usage, UsageWith(turn, head.name, head.file_size));
  // A file that was restored from a backup may be ahead of the counter.
  const absl::StatusOr<std::optional<Entry>> old = Open(head.name);
  head.generation = std::max(turn.generation, old.ok() && *old ? (*old)->head.generation : 0) + 1;

  // First the counter, so that no number is ever given twice.
  std::string number =
      absl::StrFormat("%0*d\n", static_cast<int>(kCounterBytes) - 1, head.generation);
  LINALGD_RETURN_IF_ERROR(turn.counter.Write(0, BytesOf(number)));
  LINALGD_RETURN_IF_ERROR(turn.counter.Sync());
  LINALGD_RETURN_IF_ERROR(WriteHead(partial, head));
  LINALGD_RETURN_IF_ERROR(partial.Sync());
  LINALGD_RETURN_IF_ERROR(disk_.Rename(partial.path(), PathOf(head.name)));
  usage.generation = head.generation;
  usage_ = usage;
  return absl::OkStatus();
}

absl::StatusOr<TenantStore::Turn> TenantStore::TakeTurn() {
  LINALGD_ASSIGN_OR_RETURN(File counter,
                           File::Open(disk_, folder_ + "/generation", O_RDWR | O_CREAT));
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForTurn;
  while (true) {
    LINALGD_ASSIGN_OR_RETURN(const bool locked, counter.TryLock());
    if (locked) break;
    if (std::chrono::steady_clock::now() > deadline) {
      return absl::AbortedError(absl::StrCat("another server has held the store's lock for ",
                                             kLongestWaitForTurn.count(), " s"));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  std::string number(kCounterBytes, '\0');
  LINALGD_RETURN_IF_ERROR(counter.Read(0, BytesOf(number)).status());
  int64_t last = 0;
  if (absl::SimpleAtoi(number, &last) && last > 0) {
    return Turn{std::move(counter), static_cast<uint64_t>(last)};
  }
  // The folder is new, or its counter is lost.
  LINALGD_RETURN_IF_ERROR(disk_.SyncFolder(root_));
  LINALGD_ASSIGN_OR_RETURN(const std::vector<Head> heads, List());
  Turn turn{std::move(counter), 0};
  for (const Head& head : heads) turn.generation = std::max(turn.generation, head.generation);
  return turn;
}

absl::StatusOr<TenantStore::Usage> TenantStore::Measure(const Turn& turn) const {
  Usage usage{turn.generation};
  LINALGD_ASSIGN_OR_RETURN(const std::vector<std::string> paths, disk_.List(folder_));
  for (const std::string& path : paths) {
    if (!path.ends_with(kSuffix)) continue;
    LINALGD_ASSIGN_OR_RETURN(const std::optional<int64_t> size, disk_.SizeOf(path));
    usage.bytes += size.value_or(0);
    usage.names += size ? 1 : 0;
  }
  return usage;
}

absl::StatusOr<TenantStore::Usage> TenantStore::UsageWith(const Turn& turn, const std::string& name,
                                                          int64_t size) {
  const int64_t limit = limit_;
  bool must_measure = !usage_ || usage_->generation != turn.generation;
  while (true) {
    if (must_measure) {
      LINALGD_ASSIGN_OR_RETURN(usage_, Measure(turn));
    }
    LINALGD_ASSIGN_OR_RETURN(const std::optional<int64_t> old, disk_.SizeOf(PathOf(name)));
    const Usage next{turn.generation, usage_->bytes - old.value_or(0) + size,
                     usage_->names + (old ? 0 : 1)};
    if (next.bytes <= limit && (old || next.names <= kMaxNames)) return next;
    // Only a fresh count may refuse.
    if (!std::exchange(must_measure, true)) continue;
    if (next.bytes <= limit) {
      return ResourceExhausted(kMaxNames,
                               " names are published, which is the limit; unpublish some");
    }
    return ResourceExhausted("the tenant's names would take at least ", next.bytes,
                             " bytes in the store, and its store_limit is ", limit);
  }
}

absl::Status TenantStore::RemoveLeftovers() {
  LINALGD_ASSIGN_OR_RETURN(const std::vector<std::string> paths, disk_.List(partials_));
  if (paths.empty()) return absl::OkStatus();
  const MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(const Turn turn, TakeTurn());
  return RemoveUnlockedPartials(turn);
}

absl::Status TenantStore::RemoveUnlockedPartials(const Turn& /*turn*/) {
  LINALGD_ASSIGN_OR_RETURN(const std::vector<std::string> paths, disk_.List(partials_));
  for (const std::string& path : paths) {
    // One that cannot be judged or removed is logged, and only takes room.
    absl::StatusOr<std::optional<File>> file = File::OpenIfThere(disk_, path, O_WRONLY);
    if (file.ok() && *file && (*file)->TryLock().value_or(false)) disk_.Remove(path).IgnoreError();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<TenantStore::Entry>> TenantStore::Open(const std::string& name) const {
  LINALGD_ASSIGN_OR_RETURN(std::optional<File> file,
                           File::OpenIfThere(disk_, PathOf(name), O_RDONLY));
  if (!file) return std::optional<Entry>();
  LINALGD_ASSIGN_OR_RETURN(Head head, ReadHead(*file));
  if (head.name != name) return Damaged("it is that of another name");
  return std::optional<Entry>(Entry{*std::move(file), std::move(head)});
}

absl::StatusOr<bool> TenantStore::Remove(const std::string& name) {
  LINALGD_ASSIGN_OR_RETURN(const bool removed, disk_.Remove(PathOf(name)));
  if (!removed) return false;
  LINALGD_RETURN_IF_ERROR(
      WithContext("it is removed, but may be back after a power cut", disk_.SyncFolder(folder_)));
  return true;
}

absl::StatusOr<std::vector<Head>> TenantStore::List() const {
  std::vector<Head> heads;
  LINALGD_ASSIGN_OR_RETURN(const std::vector<std::string> paths, disk_.List(folder_));
  for (const std::string& path : paths) {
    if (!path.ends_with(kSuffix)) continue;
    LINALGD_ASSIGN_OR_RETURN(const std::optional<File> file,
                             File::OpenIfThere(disk_, path, O_RDONLY));
    if (!file) continue;
    absl::StatusOr<Head> head = ReadHead(*file);
    if (head.ok() && PathOf(head->name) != path) head = Damaged("it is that of another name");
    if (head.ok()) {
      heads.push_back(*std::move(head));
    } else {
      spdlog::warn("leaving out {}: {}", path, std::string(head.status().message()));
    }
  }
  return heads;
}

}  // namespace linalgd::server
