#include "proto/chunks.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <array>
#include <cstdint>
#include <utility>

namespace linalgd::wire {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedOutputStream;

uint32_t TagOf(int field) {
  return WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
}

}  // namespace

grpc::ByteBuffer JoinChunk(std::string others, int field, grpc::Slice data) {
  std::array<uint8_t, 16> head{};
  uint8_t* end = CodedOutputStream::WriteVarint32ToArray(TagOf(field), head.data());
  end = CodedOutputStream::WriteVarint64ToArray(data.size(), end);
  others.append(head.data(), end);
  const std::array<grpc::Slice, 2> slices = {grpc::Slice(others), std::move(data)};
  return {slices.data(), slices.size()};
}

std::optional<size_t> ExtractChunk(grpc::ByteBuffer& message, int field,
                                   absl::Span<std::byte> room) {
  grpc::ProtoBufferReader reader(&message);
  google::protobuf::io::CodedInputStream input(&reader);
  uint32_t size = 0;
  while (const uint32_t tag = input.ReadTag()) {
    const bool read = tag == TagOf(field) ? input.ReadVarint32(&size) && size <= room.size() &&
                                                input.ReadRaw(room.data(), static_cast<int>(size))
                                          : WireFormatLite::SkipField(&input, tag);
    if (!read) return std::nullopt;
  }
  return input.ConsumedEntireMessage() ? std::optional<size_t>(size) : std::nullopt;
}

}  // namespace linalgd::wire
