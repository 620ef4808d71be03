// The calls of ArrayView that upload and download.

#include <algorithm>
#include <numeric>

#include "client/src/access.h"
#include "client/src/host_bytes.h"
#include "core/array/status_macros.h"
#include "linalgd/array.h"
#include "proto/convert.h"

namespace linalgd {
namespace {

using internal::Access;

template <typename Byte>
absl::Status CheckLikeView(const char* name, const BasicHostView<Byte>& host,
                           const ArrayView& view) {
  if (host.dtype != view.dtype() || host.shape != view.shape()) {
    return InvalidArgument(name, " must be ", view.dtype().name(), " ", ToString(view.shape()),
                           " like the view, not ", host.dtype.name(), " ", ToString(host.shape));
  }
  if (host.strides.size() != host.shape.size()) {
    return InvalidArgument(name, " needs a stride for each axis of ", ToString(host.shape),
                           ", not ", ToString(host.strides));
  }
  if (host.data == nullptr && ElementCount(host.shape) > 0) {
    return InvalidArgument(name, " has shape ", ToString(host.shape), ", but its pointer is null");
  }
  return absl::OkStatus();
}

// Reverses and reorders the axes of `host` until row-major order is the order of its memory, and
// returns `view` with the same changes. So the server does the transposing, and not the caller's
// CPU.
template <typename Byte>
v1::View MatchMemoryOrder(BasicHostView<Byte>& host, const ArrayView& view) {
  v1::View message;
  Access::Describe(view, message);
  Layout local = {0, host.shape, host.strides};
  if (local.count() == 0 || local.IsContiguous()) return message;

  Layout remote = Access::LayoutOf(view);
  for (int axis = 0; axis < local.rank(); ++axis) {
    if (local.strides[axis] >= 0) continue;
    const int64_t extent = local.shape[axis];
    for (Layout* layout : {&local, &remote}) *layout = layout->Sliced(axis, extent - 1, extent, -1);
  }
  Shape order(local.rank());
  std::iota(order.begin(), order.end(), 0);
  // Without its sign, a stride of 0 less 1 is the largest: what repeats goes outermost.
  std::ranges::sort(order, std::greater(),
                    [&](int64_t axis) { return static_cast<uint64_t>(local.strides[axis] - 1); });
  local = local.Permuted(order);
  host = {host.dtype, host.data + local.offset * host.dtype.size(), local.shape, local.strides};
  message.clear_layout();
  wire::ToWire(remote.Permuted(order), *message.mutable_layout());
  return message;
}

}  // namespace

absl::Status ArrayView::Write(const HostArray& source) const {
  return WriteFrom({source.dtype(), source.bytes().data(), source.shape(),
                    Layout::Contiguous(source.shape()).strides});
}

absl::Status ArrayView::WriteFrom(const HostView& source) const {
  LINALGD_RETURN_IF_ERROR(WithContext("write", CheckWritable("the view", layout_)));
  LINALGD_RETURN_IF_ERROR(CheckLikeView("write: source", source, *this));
  HostView host = source;
  v1::View view = MatchMemoryOrder(host, *this);
  const int64_t size = ByteCount(dtype_, shape());
  if (pipeline_ && size > Access::kMaxInlineBytes) return pipeline_->Upload(view, host);

  std::string data;
  LINALGD_RETURN_IF_ERROR(internal::SendBytes(
      host, 0, size, [&](int64_t /*offset*/, absl::Span<const std::byte> bytes) {
        data.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        return absl::OkStatus();
      }));
  return Enqueue(pipeline_, [&](v1::Op& op) {
    v1::Tensor& tensor = *op.mutable_copy()->mutable_source()->mutable_tensor();
    wire::SetType({dtype_, host.shape}, tensor);
    tensor.set_data(std::move(data));
    *op.mutable_copy()->mutable_output()->mutable_view() = std::move(view);
  });
}

absl::StatusOr<HostArray> ArrayView::Read() const {
  LINALGD_ASSIGN_OR_RETURN(HostArray array, HostArray::Zeros(dtype_, shape()));
  LINALGD_RETURN_IF_ERROR(ReadInto(array));
  return array;
}

absl::Status ArrayView::ReadInto(HostArray& destination) const {
  return ReadTo({destination.dtype(), destination.bytes().data(), destination.shape(),
                 Layout::Contiguous(destination.shape()).strides});
}

absl::Status ArrayView::ReadTo(const MutableHostView& destination) const {
  LINALGD_RETURN_IF_ERROR(CheckLikeView("read: destination", destination, *this));
  LINALGD_RETURN_IF_ERROR(
      WithContext("read", CheckWritable("destination", {0, shape(), destination.strides})));
  MutableHostView host = destination;
  v1::View view = MatchMemoryOrder(host, *this);
  const int64_t size = ByteCount(dtype_, shape());
  if (pipeline_ && size > Access::kMaxInlineBytes) return pipeline_->Download(view, host);

  LINALGD_ASSIGN_OR_RETURN(const v1::Result result, Call(pipeline_, [&](v1::Op& op) {
                             *op.mutable_copy()->mutable_source()->mutable_view() = std::move(view);
                             op.mutable_copy()->mutable_output()->set_encoding(v1::ENCODING_BYTES);
                           }));
  const auto bytes = wire::AsBytes(result.tensor().data());
  if (std::ssize(bytes) != size) {
    return absl::DataLossError(
        absl::StrCat("asked for ", size, " bytes, but ", bytes.size(), " came"));
  }
  return internal::ReceiveBytes(host, 0, size, [&](int64_t offset, absl::Span<std::byte> room) {
    std::copy_n(bytes.begin() + offset, room.size(), room.begin());
    return absl::OkStatus();
  });
}

}  // namespace linalgd
