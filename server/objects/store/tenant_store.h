#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/sync/mutex.h"
#include "server/objects/store/file.h"
#include "server/objects/store/format.h"

namespace linalgd::server {

// One tenant's folder of the store, with a file for each name. A new generation is written aside,
// synced and then renamed into place, so readers need no lock. Writers, also those of other
// servers, take turns only to draw a generation's number and to rename.
//
// Thread-safe.
class TenantStore {
 public:
  static constexpr int64_t kMaxNames = 10'000;

  // The current generation of a name.
  struct Entry {
    File file;
    Head head;
  };

  // Makes the folder that holds those of all tenants, and refuses one that cannot be written.
  static absl::Status MakeRoot(const std::string& root);

  // Touches no file. `disk` must outlive this and its entries.
  TenantStore(Disk& disk, std::string root, const std::string& tenant);

  // What is stored stays stored, also above a lower limit.
  void set_limit(int64_t bytes) { limit_ = bytes; }

  // Replaces `name` by a new generation, and returns once that is safely on disk. `write` writes
  // all but the head, at least `least_size` bytes, and says in the head where the manifest lies.
  absl::StatusOr<Head> Put(const std::string& name, int64_t least_size,
                           absl::FunctionRef<absl::Status(File&, Head&)> write);
  absl::StatusOr<std::optional<Entry>> Open(const std::string& name) const;
  // False if there is no such name. Needs no room on the disk.
  absl::StatusOr<bool> Remove(const std::string& name);
  // Logs, and leaves out, the files whose heads cannot be read.
  absl::StatusOr<std::vector<Head>> List() const;
  // Removes what servers that died had half written.
  absl::Status RemoveLeftovers();

  std::string PathOf(const std::string& name) const;

 private:
  // The writers' turn, which lasts while the file of the last generation's number is open.
  struct Turn {
    File counter;
    uint64_t generation;
  };

  // At least what the folder held after `generation`. Remove does not lower it.
  struct Usage {
    uint64_t generation;
    int64_t bytes = 0;
    int64_t names = 0;
  };

  absl::StatusOr<Turn> TakeTurn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Usage> Measure(const Turn& turn) const;
  // The usage if `name` had `size` bytes, unless that is over a limit.
  absl::StatusOr<Usage> UsageWith(const Turn& turn, const std::string& name, int64_t size)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status RemoveUnlockedPartials(const Turn& turn);
  absl::StatusOr<File> Begin(const std::string& name, int64_t least_size);
  absl::Status Commit(File& partial, Head& head);

  Disk& disk_;
  const std::string root_;
  const std::string folder_;
  const std::string partials_;
  std::atomic<int64_t> limit_ = std::numeric_limits<int64_t>::max();

  Mutex mutex_;
  std::optional<Usage> usage_ ABSL_GUARDED_BY(mutex_);
  // Of the files that this server is writing. They may take the limit a second time.
  int64_t partial_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  ConditionVariable partial_ended_;
};

}  // namespace linalgd::server
