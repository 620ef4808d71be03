#pragma once

#include <utility>

#include "absl/status/statusor.h"
#include "core/array/host_array.h"
#include "core/runtime/device.h"
#include "core/runtime/memory.h"
#include "core/runtime/view.h"

namespace linalgd::core {

class Bridge;

// Owns a row-major array in device memory.
class Buffer {
 public:
  // Holds what the memory's last user left: write all of it before anyone can read it.
  static absl::StatusOr<Buffer> Uninitialized(Stream& stream, const ArrayType& type);
  static absl::StatusOr<Buffer> Zeros(Stream& stream, const ArrayType& type);
  // `bytes` are the ByteCount of `type`.
  static absl::StatusOr<Buffer> FromHost(Stream& stream, const ArrayType& type,
                                         absl::Span<const std::byte> bytes);
  static absl::StatusOr<Buffer> FromHost(Stream& stream, const HostArray& array) {
    return FromHost(stream, {array.dtype(), array.shape()}, array.bytes());
  }

  // The same array on another device.
  absl::StatusOr<Buffer> CopyOver(const Bridge& bridge) const;

  const ArrayType& type() const { return type_; }
  MutableView view() const { return view(type_.shape); }
  // The same elements under another shape.
  MutableView view(const Shape& shape) const {
    return {memory_.data(), type_.dtype, Layout::Contiguous(shape)};
  }

 private:
  Buffer(ArrayType type, Memory memory) : type_(std::move(type)), memory_(std::move(memory)) {}

  ArrayType type_;
  Memory memory_;
};

}  // namespace linalgd::core
