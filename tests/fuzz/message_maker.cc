#include "tests/fuzz/message_maker.h"

#include <cmath>
#include <string>

#include "linalgd/v1/ops.pb.h"
#include "proto/convert.h"

namespace linalgd::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr uint8_t kOdd = 224;  // Bytes from here on pick the unlikely choice.

template <typename T, size_t kSize>
T Pick(const T (&choices)[kSize], uint8_t byte) {
  return choices[byte % kSize];
}

// Whether many valid messages must lack `field`, so that it is set only half of the time.
bool IsOftenAbsent(const FieldDescriptor& field) {
  const std::string_view name = field.name();
  if (field.containing_type() == v1::MapOp::descriptor())
    return name == "b" || name == "c" || name == "dtype";
  if (field.containing_type() == v1::Object::descriptor())
    return name == "program" || name == "method" || name == "opaque_size_bytes";
  return name == "layout" || name == "axis" || name == "low" || name == "high" ||
         name == "opaque_size_bytes";
}

}  // namespace

uint8_t MessageMaker::Byte() {
  if (bytes_.empty()) return 0;
  const uint8_t byte = bytes_.front();
  bytes_.remove_prefix(1);
  return byte;
}

int64_t MessageMaker::Integer(std::string_view field) {
  constexpr int64_t kOne = 1;
  const uint8_t byte = Byte();
  if (byte >= kOdd) {
    // No extent lies between these and 65: with a stride of 0 it would be valid, and take hours.
    if (field == "shape") return Pick({-kOne, kOne << 38, kOne << 62, INT64_MAX, INT64_MIN}, byte);
    return Pick(
        {-kOne, kOne * 256, kOne * 257, kOne << 31, kOne << 32, kOne << 62, INT64_MAX, INT64_MIN},
        byte);
  }
  if (field == "new_handle") return static_cast<int64_t>(++last_handle_);
  if (field.starts_with("handle") || field == "factorization" || field == "program")
    return 1 + byte % last_handle_;
  if (field == "shape") return Pick({3, 1, 2, 0, 3, 4, 9, 1}, byte) + (byte == 1 ? 32 : 0);
  if (field == "opaque_size_bytes") return byte / 32;
  return Pick({0, 1, 3, -1, 2, -3, 4, 8, 9, -2}, byte);
}

double MessageMaker::Number() {
  const uint8_t byte = Byte();
  if (byte < kOdd) return 1 + byte / 4.0 * (byte % 2 == 0 ? 1 : -1);
  return Pick({0.0, -0.0, 1e-310, 1e308, -1e39, 0x1p63, 0x1p64, HUGE_VAL, std::nan("")}, byte);
}

void MessageMaker::Add(Message& message, const FieldDescriptor& field) {
  const auto& reflection = *message.GetReflection();
#define LINALGD_PUT(Type, value)                                      \
  field.is_repeated() ? reflection.Add##Type(&message, &field, value) \
                      : reflection.Set##Type(&message, &field, value)
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return LINALGD_PUT(Int32, Integer(field.name()));
    case FieldDescriptor::CPPTYPE_INT64:
      return LINALGD_PUT(Int64, Integer(field.name()));
    case FieldDescriptor::CPPTYPE_UINT32:
      return LINALGD_PUT(UInt32, Integer(field.name()));
    case FieldDescriptor::CPPTYPE_UINT64:
      return LINALGD_PUT(UInt64, Integer(field.name()));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return LINALGD_PUT(Double, Number());
    case FieldDescriptor::CPPTYPE_FLOAT:
      return LINALGD_PUT(Float, Byte());
    case FieldDescriptor::CPPTYPE_BOOL:
      return LINALGD_PUT(Bool, Byte() % 2 == 1);
    case FieldDescriptor::CPPTYPE_ENUM:
      return LINALGD_PUT(EnumValue, Byte() % (field.enum_type()->value_count() + 1));
    case FieldDescriptor::CPPTYPE_STRING:
      return LINALGD_PUT(String, std::string(Pick({1, 0, 2, 8, 24, 257}, Byte()), 'a'));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return Fill(field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                      : *reflection.MutableMessage(&message, &field));
  }
#undef LINALGD_PUT
}

void MessageMaker::Fill(Message& message) {
  const auto& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    const auto* oneof = field.real_containing_oneof();
    if (oneof != nullptr && oneof->field(0) != &field) continue;
    const uint8_t byte = Byte();
    if (oneof != nullptr) {
      if (byte < kOdd) Add(message, *oneof->field(byte % oneof->field_count()));
    } else if (field.is_repeated()) {
      for (int count = byte == UINT8_MAX ? 9 : byte % 4; count > 0; --count) Add(message, field);
    } else if (IsOftenAbsent(field) ? byte % 2 == 1 : byte < kOdd) {
      Add(message, field);
    }
  }
  // A tensor seldom has as many elements as its shape by chance.
  if (&type != v1::Tensor::descriptor() || Byte() >= kOdd) return;
  auto& tensor = static_cast<v1::Tensor&>(message);
  const absl::StatusOr<DType> dtype = wire::FromWire(tensor.dtype(), 0);
  if (!dtype.ok()) return;
  double count = dtype->is_complex() ? 2 : 1;
  for (const int64_t extent : tensor.shape()) count *= static_cast<double>(extent);
  tensor.clear_values();
  tensor.clear_int_values();
  tensor.clear_uint_values();
  tensor.clear_data();
  while (count < 2000 && tensor.values_size() < count) {
    tensor.add_values(*dtype == DType::kBool ? Byte() % 2
                      : dtype->is_integer()  ? static_cast<double>(Integer("values"))
                                             : Number());
  }
}

}  // namespace linalgd::test
