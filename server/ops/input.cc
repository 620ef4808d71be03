#include "server/ops/input.h"

#include <utility>

#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::server {
namespace {

absl::StatusOr<InlineArray> BindTensor(const v1::Tensor& tensor) {
  InlineArray array;
  LINALGD_ASSIGN_OR_RETURN(array.type, wire::TypeOf(tensor));
  LINALGD_ASSIGN_OR_RETURN(const auto bytes,
                           wire::BytesOf(tensor, array.type, array.encoded_numbers));
  // A span of `encoded_numbers` would dangle once a short string is moved.
  if (array.encoded_numbers.empty()) array.message_bytes = bytes;
  return array;
}

}  // namespace

absl::Span<const std::byte> InlineArray::bytes() const {
  return encoded_numbers.empty() ? message_bytes : wire::AsBytes(encoded_numbers);
}

ArrayType Input::type() const {
  return is_inline() ? std::get<InlineArray>(source).type : std::get<core::View>(source).type();
}

absl::StatusOr<Input> BindInput(const BindContext& context, const char* name,
                                const v1::Operand& operand) {
  switch (operand.source_case()) {
    case v1::Operand::kView: {
      LINALGD_ASSIGN_OR_RETURN(core::View view, context.handles.Readable(name, operand.view()));
      return Input{std::move(view)};
    }
    case v1::Operand::kTensor: {
      absl::StatusOr<InlineArray> array = BindTensor(operand.tensor());
      LINALGD_RETURN_IF_ERROR(WithContext(name, array.status()));
      return Input{*std::move(array)};
    }
    case v1::Operand::SOURCE_NOT_SET:
      break;
  }
  return InvalidArgument(name, " is missing: it needs a view or a tensor");
}

absl::StatusOr<DeviceInput> ToDevice(RunContext& context, const Input& input) {
  if (!input.is_inline()) return DeviceInput{std::get<core::View>(input.source)};
  const auto& array = std::get<InlineArray>(input.source);
  LINALGD_ASSIGN_OR_RETURN(core::Buffer upload,
                           core::Buffer::FromHost(*context.stream, array.type, array.bytes()));
  context.meter.CountBytes(Meter::Direction::kUpload, std::ssize(array.bytes()));
  return DeviceInput{upload.view(), std::move(upload)};
}

}  // namespace linalgd::server
