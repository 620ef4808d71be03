// Between the wire's messages and our own types. Whatever comes from a message is checked.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/array/layout.h"
#include "core/array/op_rules.h"
#include "core/array/scalar.h"
#include "linalgd/v1/ops.pb.h"

namespace linalgd::wire {

// A value of the wire's goes with the row of its name in the tables of core/array.
v1::DataType ToWire(DType dtype);
v1::Method ToWire(Method method);
v1::Part ToWire(Part part);
v1::MapKind ToWire(MapKind kind);
v1::ReduceKind ToWire(ReduceKind kind);
v1::Distribution ToWire(Distribution distribution);

absl::StatusOr<DType> FromWire(v1::DataType dtype, uint32_t opaque_size);
absl::StatusOr<Method> FromWire(v1::Method method);
absl::StatusOr<Part> FromWire(v1::Part part);
absl::StatusOr<MapKind> FromWire(v1::MapKind kind);
absl::StatusOr<ReduceKind> FromWire(v1::ReduceKind kind);
absl::StatusOr<Distribution> FromWire(v1::Distribution distribution);

void ToWire(const Scalar& scalar, v1::Scalar& message);
absl::StatusOr<Scalar> FromWire(const v1::Scalar& message);

void ToWire(const Layout& layout, v1::Layout& message);
// Checks the shape only. The rest is for CheckLayout.
absl::StatusOr<Layout> FromWire(const v1::Layout& message);

// For the messages that have a dtype, an opaque size and a shape.
template <typename Message>
void SetType(const ArrayType& type, Message& message) {
  message.set_dtype(ToWire(type.dtype));
  if (type.dtype.is_opaque()) message.set_opaque_size_bytes(type.dtype.size());
  message.mutable_shape()->Assign(type.shape.begin(), type.shape.end());
}

template <typename Message>
absl::StatusOr<ArrayType> TypeOf(const Message& message) {
  const absl::StatusOr<DType> dtype = FromWire(message.dtype(), message.opaque_size_bytes());
  if (!dtype.ok()) return dtype.status();
  ArrayType type{*dtype, {message.shape().begin(), message.shape().end()}};
  if (absl::Status status = CheckShape(type.shape); !status.ok()) return status;
  return type;
}

// The bytes of `tensor`, whose type is `type`. They lie in the message or, if it has numbers, in
// `storage`.
absl::StatusOr<absl::Span<const std::byte>> BytesOf(const v1::Tensor& tensor, const ArrayType& type,
                                                    std::string& storage);

// Moves the elements of `tensor`, which are numbers of `dtype`, from its bytes into a list.
void ListNumbers(DType dtype, v1::Tensor& tensor);

inline absl::Span<const std::byte> AsBytes(const std::string& text) {
  return {reinterpret_cast<const std::byte*>(text.data()), text.size()};
}
inline absl::Span<std::byte> AsWritableBytes(std::string& text) {
  return {reinterpret_cast<std::byte*>(text.data()), text.size()};
}

// `status`, marked with why it came about.
absl::Status WithReason(v1::Reason reason, absl::Status status);
// The error of an op, whose name goes before the message; without one, of a whole call.
v1::Error ToWire(const absl::Status& status, const v1::Op* op = nullptr);
absl::Status FromWire(const v1::Error& error);

// The name of the op's field, such as "solve". Empty if it has none.
std::string NameOf(const v1::Op& op);

}  // namespace linalgd::wire
