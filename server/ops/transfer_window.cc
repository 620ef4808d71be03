#include "server/ops/transfer_window.h"

#include <algorithm>
#include <iterator>

#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::server {

absl::StatusOr<uint64_t> TransferWindow::OpenForWrite(core::Stream& stream,
                                                      const core::MutableView& view) {
  const WriterLock lock(mutex_);
  LINALGD_RETURN_IF_ERROR(Open(stream, view));
  destination_ = view;
  return id_;
}

absl::StatusOr<uint64_t> TransferWindow::OpenForRead(core::Stream& stream, const core::View& view) {
  const WriterLock lock(mutex_);
  LINALGD_RETURN_IF_ERROR(Open(stream, view));
  source_ = view;
  return id_;
}

absl::Status TransferWindow::Open(core::Stream& stream, const core::View& view) {
  if (!view.layout.IsContiguous()) {
    const MutexLock lock(staging_mutex_);
    LINALGD_ASSIGN_OR_RETURN(staging_, TransferStaging::For(stream, view.type()));
  }
  stream_ = &stream;
  size_ = ByteCount(view.dtype, view.shape());
  ++id_;
  return absl::OkStatus();
}

absl::Status TransferWindow::BetweenChunks(absl::FunctionRef<absl::Status()> use) {
  const MutexLock lock(staging_mutex_);
  return use();
}

int64_t TransferWindow::Close() {
  const WriterLock lock(mutex_);
  source_.reset();
  destination_.reset();
  {
    const MutexLock staging_lock(staging_mutex_);
    staging_.reset();
  }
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
  if (id == 0 || id > id_ || (id == id_ && source_)) {
    return InvalidArgument("transfer_id ", id, " did not come from a BeginWrite of this session");
  }
  if (id < id_ || !destination_ || chunk.empty()) return absl::OkStatus();
  LINALGD_RETURN_IF_ERROR(CheckRange(offset, std::ssize(chunk)));
  if (destination_->layout.IsContiguous()) {
    LINALGD_RETURN_IF_ERROR(stream_->Upload(chunk, destination_->data() + offset));
  } else {
    const MutexLock staging_lock(staging_mutex_);
    LINALGD_RETURN_IF_ERROR(staging_->Write(*destination_, offset, chunk));
  }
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
  if (id != id_ || !source_) {
    return wire::WithReason(
        v1::REASON_INCOMPLETE_TRANSFER,
        FailedPrecondition("transfer ", id, " is not open for reading: a later op",
                           " ends a transfer"));
  }
  LINALGD_RETURN_IF_ERROR(CheckRange(offset, std::ssize(chunk)));
  if (source_->layout.IsContiguous()) return stream_->Download(source_->data() + offset, chunk);
  const MutexLock staging_lock(staging_mutex_);
  return staging_->Read(*source_, offset, chunk);
}

}  // namespace linalgd::server
