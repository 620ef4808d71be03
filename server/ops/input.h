// An op's operand: bound first, and put on the device only when the op runs.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/runtime/buffer.h"
#include "linalgd/v1/types.pb.h"
#include "server/ops/context.h"

namespace linalgd::server {

// An array that came inside the op's message.
struct InlineArray {
  absl::Span<const std::byte> bytes() const;

  ArrayType type;
  absl::Span<const std::byte> message_bytes;  // Set if it came as bytes.
  std::string encoded_numbers;                // Set if it came as a list of numbers.
};

struct Input {
  ArrayType type() const;
  bool is_inline() const { return std::holds_alternative<InlineArray>(source); }

  std::variant<core::View, InlineArray> source;
};

// `name` is the field's, for messages. The result may point into `operand`.
absl::StatusOr<Input> BindInput(const BindContext& context, const char* name,
                                const v1::Operand& operand);

// An input on the device. `upload` owns the memory of an inline one.
struct DeviceInput {
  core::View view;
  std::optional<core::Buffer> upload;
};

absl::StatusOr<DeviceInput> ToDevice(RunContext& context, const Input& input);

}  // namespace linalgd::server
