// Messages that carry a chunk of a transfer, made and taken apart without copying the chunk into a
// protobuf string. On the wire they are ordinary WriteRequests and ReadResponses.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/types/span.h"

namespace linalgd::wire {

// The bytes of a new slice, which nobody else has yet.
inline absl::Span<std::byte> RoomOf(grpc::Slice& slice) {
  return {reinterpret_cast<std::byte*>(const_cast<uint8_t*>(slice.begin())), slice.size()};
}

// The serialized fields `others`, and then `data` as the bytes field of number `field`.
grpc::ByteBuffer JoinChunk(std::string others, int field, grpc::Slice data);

// Copies the bytes field of number `field` to the start of `room`, and returns its size. Nothing if
// `message` is malformed or the field does not fit.
std::optional<size_t> ExtractChunk(grpc::ByteBuffer& message, int field,
                                   absl::Span<std::byte> room);

}  // namespace linalgd::wire
