#include "server/objects/transfer_staging.h"

#include <algorithm>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

// Visits, in order, at most two layouts for each axis. Together they hold the elements from `begin`
// to `end` in row-major order.
absl::Status SplitRange(const Layout& layout, int64_t begin, int64_t end,
                        absl::FunctionRef<absl::Status(const Layout&)> visit) {
  if (end - begin == layout.count()) return visit(layout);
  const int64_t row_size = layout.count() / layout.shape[0];
  while (begin < end) {
    const int64_t row = begin / row_size;
    const int64_t start = begin % row_size;
    if (const int64_t rows = (end - begin) / row_size; start == 0 && rows > 0) {
      LINALGD_RETURN_IF_ERROR(visit(layout.Sliced(0, row, rows)));
      begin += rows * row_size;
    } else {
      const int64_t stop = std::min(row_size, start + end - begin);
      LINALGD_RETURN_IF_ERROR(SplitRange(layout.Indexed(0, row), start, stop, visit));
      begin += stop - start;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TransferStaging> TransferStaging::For(core::Stream& stream, const ArrayType& type) {
  // A chunk may cut an element at each end.
  const int64_t count =
      std::min<int64_t>(ElementCount(type.shape), wire::kMaxChunkBytes / type.dtype.size() + 2);
  LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer,
                           core::Buffer::Uninitialized(stream, {type.dtype, {count}}));
  return TransferStaging(stream, std::move(buffer));
}

absl::Status TransferStaging::ForEachBox(const Layout& layout, int64_t offset, int64_t size,
                                         BoxVisitor visit) {
  const int64_t element = buffer_.type().dtype.size();
  int64_t staged = 0;
  return SplitRange(layout, offset / element, (offset + size + element - 1) / element,
                    [&](const Layout& box) {
                      const int64_t place = std::exchange(staged, staged + box.count());
                      return visit(box, buffer_.view().With(Layout::Contiguous(box.shape, place)));
                    });
}

absl::Status TransferStaging::Gather(const core::View& view, int64_t offset, int64_t size) {
  return ForEachBox(view.layout, offset, size,
                    [&](const Layout& box, const core::MutableView& staged) {
                      return core::Copy(*stream_, view.With(box), staged);
                    });
}

absl::Status TransferStaging::Write(const core::MutableView& view, int64_t offset,
                                    absl::Span<const std::byte> bytes) {
  const int64_t element = view.dtype.size();
  while (!bytes.empty()) {
    const int64_t size = std::min<int64_t>(std::ssize(bytes), wire::kMaxChunkBytes);
    // The rest of an element that is cut must keep what another chunk has brought.
    if (offset % element != 0 || size % element != 0) {
      LINALGD_RETURN_IF_ERROR(Gather(view, offset, size));
    }
    LINALGD_RETURN_IF_ERROR(
        stream_->Upload(bytes.first(size), buffer_.view().data() + offset % element));
    LINALGD_RETURN_IF_ERROR(ForEachBox(view.layout, offset, size,
                                       [&](const Layout& box, const core::MutableView& staged) {
                                         return core::Copy(*stream_, staged, view.With(box));
                                       }));
    bytes.remove_prefix(size);
    offset += size;
  }
  return absl::OkStatus();
}

absl::Status TransferStaging::Read(const core::View& view, int64_t offset,
                                   absl::Span<std::byte> bytes) {
  while (!bytes.empty()) {
    const int64_t size = std::min<int64_t>(std::ssize(bytes), wire::kMaxChunkBytes);
    LINALGD_RETURN_IF_ERROR(Gather(view, offset, size));
    LINALGD_RETURN_IF_ERROR(
        stream_->Download(buffer_.view().data() + offset % view.dtype.size(), bytes.first(size)));
    bytes.remove_prefix(size);
    offset += size;
  }
  return absl::OkStatus();
}

}  // namespace linalgd::server
