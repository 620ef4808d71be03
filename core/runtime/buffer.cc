#include "core/runtime/buffer.h"

#include "core/array/status_macros.h"
#include "core/runtime/bridge.h"

namespace linalgd::core {

absl::StatusOr<Buffer> Buffer::Uninitialized(Stream& stream, const ArrayType& type) {
  LINALGD_RETURN_IF_ERROR(CheckShape(type.shape));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(type.shape));
  LINALGD_ASSIGN_OR_RETURN(Memory memory, stream.Allocate(ByteCount(type.dtype, type.shape)));
  return Buffer(type, std::move(memory));
}

absl::StatusOr<Buffer> Buffer::Zeros(Stream& stream, const ArrayType& type) {
  LINALGD_ASSIGN_OR_RETURN(Buffer buffer, Uninitialized(stream, type));
  if (buffer.memory_.size() > 0) LINALGD_RETURN_IF_ERROR(stream.Clear(buffer.memory_));
  return buffer;
}

absl::StatusOr<Buffer> Buffer::FromHost(Stream& stream, const ArrayType& type,
                                        absl::Span<const std::byte> bytes) {
  LINALGD_ASSIGN_OR_RETURN(Buffer buffer, Uninitialized(stream, type));
  if (!bytes.empty()) LINALGD_RETURN_IF_ERROR(stream.Upload(bytes, buffer.memory_.data()));
  return buffer;
}

absl::StatusOr<Buffer> Buffer::CopyOver(const Bridge& bridge) const {
  LINALGD_ASSIGN_OR_RETURN(Memory memory, bridge.Copy(memory_));
  return Buffer(type_, std::move(memory));
}

}  // namespace linalgd::core
