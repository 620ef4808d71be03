#include "client/src/host_bytes.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/array/layout.h"
#include "core/array/status_macros.h"

namespace linalgd::internal {
namespace {

// A piece is one call to the server, and long enough to hide that call's round trip.
constexpr int64_t kPieceBytes = 4 << 20;

template <typename Byte>
bool IsPacked(const BasicHostView<Byte>& view) {
  return Layout{0, view.shape, view.strides}.IsContiguous();
}

// Calls `visit(memory, done, count)` for each run of adjacent bytes among the `size` from `offset`.
template <typename Byte>
void ForEachRun(const BasicHostView<Byte>& view, int64_t offset, int64_t size, auto visit) {
  int rank = static_cast<int>(view.shape.size());
  int64_t length = 1;
  while (rank > 0 && (view.shape[rank - 1] == 1 || view.strides[rank - 1] == length)) {
    length *= view.shape[--rank];
  }
  const int64_t element = view.dtype.size();
  const int64_t run = length * element;

  int64_t index[kMaxRank] = {};
  int64_t position = 0;
  for (int64_t axis = rank - 1, rest = offset / run; axis >= 0; rest /= view.shape[axis--]) {
    index[axis] = rest % view.shape[axis];
    position += index[axis] * view.strides[axis];
  }
  for (int64_t done = 0, skipped = offset % run; done < size; skipped = 0) {
    const int64_t count = std::min(run - skipped, size - done);
    visit(view.data + position * element + skipped, done, count);
    done += count;
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (++index[axis] < view.shape[axis]) {
        position += view.strides[axis];
        break;
      }
      position -= (view.shape[axis] - 1) * view.strides[axis];
      index[axis] = 0;
    }
  }
}

// Calls `move(offset, buffer)` for each piece of the `size` bytes from `offset`.
absl::Status InPieces(int64_t offset, int64_t size, auto move) {
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(std::min(size, kPieceBytes));
  for (int64_t done = 0; done < size; done += kPieceBytes) {
    LINALGD_RETURN_IF_ERROR(
        move(offset + done, absl::MakeSpan(buffer.get(), std::min(size - done, kPieceBytes))));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SendBytes(
    const HostView& source, int64_t offset, int64_t size,
    absl::FunctionRef<absl::Status(int64_t offset, absl::Span<const std::byte> bytes)> send) {
  if (IsPacked(source)) return send(offset, absl::MakeSpan(source.data + offset, size));
  return InPieces(offset, size, [&](int64_t at, absl::Span<std::byte> buffer) {
    ForEachRun(source, at, std::ssize(buffer),
               [&](const std::byte* run, int64_t done, int64_t count) {
                 std::memcpy(buffer.data() + done, run, count);
               });
    return send(at, buffer);
  });
}

absl::Status ReceiveBytes(
    const MutableHostView& destination, int64_t offset, int64_t size,
    absl::FunctionRef<absl::Status(int64_t offset, absl::Span<std::byte> room)> receive) {
  if (IsPacked(destination))
    return receive(offset, absl::MakeSpan(destination.data + offset, size));
  return InPieces(offset, size, [&](int64_t at, absl::Span<std::byte> buffer) -> absl::Status {
    LINALGD_RETURN_IF_ERROR(receive(at, buffer));
    ForEachRun(destination, at, std::ssize(buffer),
               [&](std::byte* run, int64_t done, int64_t count) {
                 std::memcpy(run, buffer.data() + done, count);
               });
    return absl::OkStatus();
  });
}

}  // namespace linalgd::internal
