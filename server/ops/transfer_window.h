#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/runtime/device.h"

namespace linalgd::server {

// The window of device memory that a session has open for chunks, one transfer at a time.
//
// The executor opens and closes it. Any number of threads may move chunks meanwhile.
class TransferWindow {
 public:
  // Gaps between the chunks of one upload.
  static constexpr size_t kMaxFragments = 4096;

  // Each returns the transfer's id. The stream and the memory must stay until Close.
  uint64_t OpenForWrite(core::Stream& stream, absl::Span<std::byte> memory);
  uint64_t OpenForRead(core::Stream& stream, absl::Span<const std::byte> memory);

  // Waits for the chunks that are being moved. Returns how many different bytes were written.
  int64_t Close();

  // Ignores a chunk of a transfer that is over.
  absl::Status Write(uint64_t id, int64_t offset, absl::Span<const std::byte> chunk);
  absl::Status Read(uint64_t id, int64_t offset, absl::Span<std::byte> chunk);

 private:
  uint64_t Open(core::Stream& stream, const std::byte* source, std::byte* destination,
                int64_t size);
  absl::Status CheckRange(int64_t offset, int64_t size) const;
  absl::Status RecordWritten(int64_t begin, int64_t end);

  std::shared_mutex mutex_;
  uint64_t id_ = 0;
  core::Stream* stream_ = nullptr;
  const std::byte* source_ = nullptr;  // Set while a read is open.
  std::byte* destination_ = nullptr;   // Set while a write is open.
  int64_t size_ = 0;

  std::mutex written_mutex_;
  std::map<int64_t, int64_t> written_;  // Ranges that do not touch, from begin to end.
};

}  // namespace linalgd::server
