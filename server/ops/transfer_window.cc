#include "server/ops/transfer_window.h"

#include <algorithm>
#include <iterator>

#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::server {

uint64_t TransferWindow::OpenForWrite(core::Stream& stream, absl::Span<std::byte> memory) {
  return Open(stream, nullptr, memory.data(), std::ssize(memory));
}

uint64_t TransferWindow::OpenForRead(core::Stream& stream, absl::Span<const std::byte> memory) {
  return Open(stream, memory.data(), nullptr, std::ssize(memory));
}

uint64_t TransferWindow::Open(core::Stream& stream, const std::byte* source, std::byte* destination,
                              int64_t size) {
  const WriterLock lock(mutex_);
  stream_ = &stream;
  source_ = source;
  destination_ = destination;
  size_ = size;
  return ++id_;
}

int64_t TransferWindow::Close() {
  const WriterLock lock(mutex_);
  source_ = destination_ = nullptr;
  const MutexLock written_lock(written_mutex_);
  int64_t written = 0;
  for (const auto& [begin, end] : written_) written += end - begin;
  written_.clear();
  return written;
}

absl::Status TransferWindow::CheckRange(int64_t offset, int64_t size) const {
  if (offset >= 0 && offset <= size_ - size) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat("a chunk of ", size, " bytes at offset ", offset,
                                            " leaves its transfer of ", size_, " bytes"));
}

absl::Status TransferWindow::Write(uint64_t id, int64_t offset, absl::Span<const std::byte> chunk) {
  const ReaderLock lock(mutex_);
  if (id == 0 || id > id_ || (id == id_ && source_ != nullptr)) {
    return InvalidArgument("transfer_id ", id, " did not come from a BeginWrite of this session");
  }
  if (id < id_ || destination_ == nullptr || chunk.empty()) return absl::OkStatus();
  LINALGD_RETURN_IF_ERROR(CheckRange(offset, std::ssize(chunk)));
  LINALGD_RETURN_IF_ERROR(stream_->Upload(chunk, destination_ + offset));
  return RecordWritten(offset, offset + std::ssize(chunk));
}

absl::Status TransferWindow::RecordWritten(int64_t begin, int64_t end) {
  const MutexLock lock(written_mutex_);
  auto next = written_.upper_bound(begin);
  if (next != written_.begin() && std::prev(next)->second >= begin) begin = (--next)->first;
  for (; next != written_.end() && next->first <= end; next = written_.erase(next)) {
    end = std::max(end, next->second);
  }
  if (written_.size() >= kMaxFragments) {
    return ResourceExhausted("the upload is in ", kMaxFragments,
                             " fragments, which is the limit; send its chunks in order");
  }
  written_[begin] = end;
  return absl::OkStatus();
}

absl::Status TransferWindow::Read(uint64_t id, int64_t offset, absl::Span<std::byte> chunk) {
  const ReaderLock lock(mutex_);
  if (id != id_ || source_ == nullptr) {
    return wire::WithReason(
        v1::REASON_INCOMPLETE_TRANSFER,
        FailedPrecondition("transfer ", id, " is not open for reading: a later op",
                           " ends a transfer"));
  }
  LINALGD_RETURN_IF_ERROR(CheckRange(offset, std::ssize(chunk)));
  return stream_->Download(source_ + offset, chunk);
}

}  // namespace linalgd::server
