#pragma once

#include <google/protobuf/message.h>

#include <cstdint>

#include "absl/types/span.h"

namespace linalgd::test {

// Turns a fuzzer's bytes into requests, through reflection, so that a new op or field is covered by
// itself. Low bytes give what a server is likely to run, and high ones what it must refuse.
class MessageMaker {
 public:
  // The handles that it names first are 1 to `last_handle`.
  MessageMaker(absl::Span<const uint8_t> bytes, uint64_t last_handle)
      : bytes_(bytes), last_handle_(last_handle) {}

  bool empty() const { return bytes_.empty(); }
  // 0 once the bytes are used up.
  uint8_t Byte();
  void Fill(google::protobuf::Message& message);

 private:
  void Add(google::protobuf::Message& message, const google::protobuf::FieldDescriptor& field);
  int64_t Integer(std::string_view field);
  double Number();

  absl::Span<const uint8_t> bytes_;
  uint64_t last_handle_;
};

}  // namespace linalgd::test
