#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"
#include "core/sync/mutex.h"
#include "server/objects/transfer_staging.h"

namespace linalgd::server {

// The window of device memory that a session has open for chunks, one transfer at a time.
//
// The executor opens and closes it. Any number of threads may move chunks meanwhile.
class TransferWindow {
 public:
  // How many separate ranges the chunks of one upload may form.
  static constexpr size_t kMaxFragments = 4096;

  // Each returns the transfer's id. The stream and the memory must stay until Close.
  absl::StatusOr<uint64_t> OpenForWrite(core::Stream& stream, const core::MutableView& view);
  absl::StatusOr<uint64_t> OpenForRead(core::Stream& stream, const core::View& view);

  // Runs `use`, which uses the stream although a transfer may be open.
  absl::Status BetweenChunks(absl::FunctionRef<absl::Status()> use);

  // Waits for the chunks that are being moved. Returns how many different bytes were written.
  int64_t Close();

  // Ignores a chunk of a transfer that is over.
  absl::Status Write(uint64_t id, int64_t offset, absl::Span<const std::byte> chunk);
  absl::Status Read(uint64_t id, int64_t offset, absl::Span<std::byte> chunk);

 private:
  absl::Status Open(core::Stream& stream, const core::View& view)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckRange(int64_t offset, int64_t size) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status RecordWritten(int64_t begin, int64_t end);

  SharedMutex mutex_;  // Shared while a chunk moves.
  uint64_t id_ ABSL_GUARDED_BY(mutex_) = 0;
  core::Stream* stream_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::optional<core::View> source_ ABSL_GUARDED_BY(mutex_);  // Set while a read is open.
  std::optional<core::MutableView> destination_ ABSL_GUARDED_BY(mutex_);  // Or a write.
  int64_t size_ ABSL_GUARDED_BY(mutex_) = 0;

  // The chunks of a view with gaps take turns, since they need more of the stream than its copies.
  Mutex staging_mutex_ ABSL_ACQUIRED_AFTER(mutex_);
  std::optional<TransferStaging> staging_ ABSL_GUARDED_BY(staging_mutex_);

  Mutex written_mutex_ ABSL_ACQUIRED_AFTER(mutex_);
  // The ends of the written ranges, by their beginnings. No two ranges touch.
  std::map<int64_t, int64_t> written_ ABSL_GUARDED_BY(written_mutex_);
};

}  // namespace linalgd::server
