#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"

namespace linalgd::server {

// Moves ranges of the row-major bytes of a view with gaps, through a buffer of one chunk's size.
// A range lies inside the view, and may begin or end within an element.
//
// Not thread-safe, and it uses the stream as an op does.
class TransferStaging {
 public:
  // For views of `type`. The stream must outlive it.
  static absl::StatusOr<TransferStaging> For(core::Stream& stream, const ArrayType& type);

  absl::Status Write(const core::MutableView& view, int64_t offset,
                     absl::Span<const std::byte> bytes);
  absl::Status Read(const core::View& view, int64_t offset, absl::Span<std::byte> bytes);

 private:
  TransferStaging(core::Stream& stream, core::Buffer buffer)
      : stream_(&stream), buffer_(std::move(buffer)) {}

  // Takes some elements of a view, and their place in the buffer.
  using BoxVisitor = absl::FunctionRef<absl::Status(const Layout&, const core::MutableView&)>;
  // Covers the elements that hold `size` bytes from `offset`. They fill the buffer from its start.
  absl::Status ForEachBox(const Layout& layout, int64_t offset, int64_t size, BoxVisitor visit);
  absl::Status Gather(const core::View& view, int64_t offset, int64_t size);

  core::Stream* stream_;
  core::Buffer buffer_;
};

}  // namespace linalgd::server
