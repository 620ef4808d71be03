#include "proto/convert.h"

#include <cstring>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "core/array/status_macros.h"

namespace linalgd::wire {
namespace {

constexpr char kReasonPayload[] = "linalgd.v1.Reason";

// Pairs the values of a wire enum with the rows of a table, by name.
template <typename Ours, typename Theirs>
class EnumMap {
 public:
  EnumMap(const char* prefix, const auto& rows) {
    for (const auto& row : rows) {
      const auto* const value = google::protobuf::GetEnumDescriptor<Theirs>()->FindValueByName(
          absl::StrCat(prefix, absl::AsciiStrToUpper(row.name)));
      if (value == nullptr) continue;
      theirs_.emplace(row.kind, static_cast<Theirs>(value->number()));
      ours_.emplace(value->number(), row.kind);
    }
  }

  // UNSPECIFIED, which a server refuses, if the wire has no such name.
  Theirs ToWire(Ours value) const {
    const auto found = theirs_.find(value);
    return found == theirs_.end() ? Theirs{} : found->second;
  }

  absl::StatusOr<Ours> FromWire(const char* name, Theirs value) const {
    if (const auto found = ours_.find(value); found != ours_.end()) return found->second;
    if (value == 0) return InvalidArgument(name, " is missing");
    return InvalidArgument(name, " must be 1 to ", ours_.rbegin()->first, ", not ", value);
  }

 private:
  std::map<Ours, Theirs> theirs_;
  std::map<int, Ours> ours_;
};

// Never destroyed, since a client's threads may outlive main().
const auto& DTypes() {
  static const auto* const map =
      new EnumMap<DType::Kind, v1::DataType>("DATA_TYPE_", DType::table());
  return *map;
}
const auto& Methods() {
  static const auto* const map = new EnumMap<Method, v1::Method>("METHOD_", kMethods);
  return *map;
}
const auto& Parts() {
  static const auto* const map = new EnumMap<Part, v1::Part>("PART_", kParts);
  return *map;
}
const auto& Functions() {
  static const auto* const map = new EnumMap<MapKind, v1::MapKind>("MAP_KIND_", kFunctions);
  return *map;
}
const auto& Reductions() {
  static const auto* const map =
      new EnumMap<ReduceKind, v1::ReduceKind>("REDUCE_KIND_", kReductions);
  return *map;
}

const auto& Distributions() {
  static const auto* const map =
      new EnumMap<Distribution, v1::Distribution>("DISTRIBUTION_", kDistributions);
  return *map;
}

template <typename List>
absl::Status AppendNumbers(const List& numbers, DType dtype, std::string& bytes) {
  for (const auto number : numbers) {
    LINALGD_ASSIGN_OR_RETURN(const std::string element, Scalar(number).Encode(dtype));
    bytes += element;
  }
  return absl::OkStatus();
}

}  // namespace

v1::DataType ToWire(DType dtype) { return DTypes().ToWire(dtype.kind()); }
v1::Method ToWire(Method method) { return Methods().ToWire(method); }
v1::Part ToWire(Part part) { return Parts().ToWire(part); }
v1::MapKind ToWire(MapKind kind) { return Functions().ToWire(kind); }
v1::ReduceKind ToWire(ReduceKind kind) { return Reductions().ToWire(kind); }
v1::Distribution ToWire(Distribution distribution) { return Distributions().ToWire(distribution); }

absl::StatusOr<DType> FromWire(v1::DataType dtype, uint32_t opaque_size) {
  if (dtype == v1::DATA_TYPE_OPAQUE) return DType::Opaque(opaque_size);
  if (opaque_size != 0) return InvalidArgument("opaque_size_bytes is for DATA_TYPE_OPAQUE only");
  if (dtype == v1::DATA_TYPE_UNSPECIFIED) return DType::kF64;
  return DTypes().FromWire("dtype", dtype);
}

absl::StatusOr<Method> FromWire(v1::Method method) { return Methods().FromWire("method", method); }

absl::StatusOr<Part> FromWire(v1::Part part) { return Parts().FromWire("part", part); }

absl::StatusOr<MapKind> FromWire(v1::MapKind kind) { return Functions().FromWire("kind", kind); }

absl::StatusOr<ReduceKind> FromWire(v1::ReduceKind kind) {
  return Reductions().FromWire("kind", kind);
}

absl::StatusOr<Distribution> FromWire(v1::Distribution distribution) {
  return Distributions().FromWire("distribution", distribution);
}

void ToWire(const Scalar& scalar, v1::Scalar& message) {
  const Scalar::Value& value = scalar.value();
  if (const auto* number = std::get_if<double>(&value)) message.set_number(*number);
  if (const auto* number = std::get_if<int64_t>(&value)) message.set_int_value(*number);
  if (const auto* number = std::get_if<uint64_t>(&value)) message.set_uint_value(*number);
  if (const auto* bytes = std::get_if<std::string>(&value)) message.set_data(*bytes);
}

absl::StatusOr<Scalar> FromWire(const v1::Scalar& message) {
  switch (message.kind_case()) {
    case v1::Scalar::kNumber:
      return Scalar(message.number());
    case v1::Scalar::kIntValue:
      return Scalar(message.int_value());
    case v1::Scalar::kUintValue:
      return Scalar(message.uint_value());
    case v1::Scalar::kData:
      return Scalar::FromBytes(message.data());
    case v1::Scalar::KIND_NOT_SET:
      break;
  }
  return InvalidArgument("value is missing");
}

void ToWire(const Layout& layout, v1::Layout& message) {
  message.set_offset(layout.offset);
  message.mutable_shape()->Assign(layout.shape.begin(), layout.shape.end());
  message.mutable_strides()->Assign(layout.strides.begin(), layout.strides.end());
}

absl::StatusOr<Layout> FromWire(const v1::Layout& message) {
  const Shape shape(message.shape().begin(), message.shape().end());
  LINALGD_RETURN_IF_ERROR(CheckShape(shape));
  if (message.strides().empty()) return Layout::Contiguous(shape, message.offset());
  if (message.strides_size() > kMaxRank) {
    return InvalidArgument("a layout has at most ", kMaxRank, " strides, not ",
                           message.strides_size());
  }
  return Layout{message.offset(), shape, {message.strides().begin(), message.strides().end()}};
}

absl::StatusOr<absl::Span<const std::byte>> BytesOf(const v1::Tensor& tensor, const ArrayType& type,
                                                    std::string& storage) {
  const int fields = !tensor.values().empty() + !tensor.int_values().empty() +
                     !tensor.uint_values().empty() + !tensor.data().empty();
  if (fields > 1) {
    return InvalidArgument("only one of values, int_values, uint_values and data may be set");
  }
  if (!tensor.data().empty()) {
    if (std::ssize(tensor.data()) == ByteCount(type.dtype, type.shape))
      return AsBytes(tensor.data());
    return InvalidArgument("shape ", ToString(type.shape), " of ", type.dtype.name(), " needs ",
                           ByteCount(type.dtype, type.shape), " bytes, but ", tensor.data().size(),
                           " came");
  }
  const int count = tensor.values_size() + tensor.int_values_size() + tensor.uint_values_size();
  const int64_t needed = ElementCount(type.shape) * (type.dtype.is_complex() ? 2 : 1);
  if (count != needed) {
    return InvalidArgument("shape ", ToString(type.shape), " needs ", needed, " values, but ",
                           count, " came");
  }
  storage.clear();
  LINALGD_RETURN_IF_ERROR(AppendNumbers(tensor.values(), type.dtype.real(), storage));
  LINALGD_RETURN_IF_ERROR(AppendNumbers(tensor.int_values(), type.dtype.real(), storage));
  LINALGD_RETURN_IF_ERROR(AppendNumbers(tensor.uint_values(), type.dtype.real(), storage));
  return AsBytes(storage);
}

void ListNumbers(DType dtype, v1::Tensor& tensor) {
  const std::string bytes = std::exchange(*tensor.mutable_data(), {});
  if (dtype == DType::kBool) {
    for (const char byte : bytes) tensor.add_uint_values(byte != 0 ? 1 : 0);
    return;
  }
  VisitNumber(dtype.real(), [&]<typename T>(T element) {
    for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
      std::memcpy(&element, bytes.data() + at, sizeof(T));
      if constexpr (!std::is_integral_v<T>) {
        tensor.add_values(static_cast<double>(element));
      } else if constexpr (std::is_signed_v<T>) {
        tensor.add_int_values(element);
      } else {
        tensor.add_uint_values(element);
      }
    }
  });
}

absl::Status WithReason(v1::Reason reason, absl::Status status) {
  status.SetPayload(kReasonPayload, absl::Cord(v1::Reason_Name(reason)));
  return status;
}

v1::Error ToWire(const absl::Status& status, const v1::Op* op) {
  v1::Error error;
  error.set_code(static_cast<int>(status.code()));
  if (op != nullptr) error.set_op(NameOf(*op));
  error.set_message(absl::StrCat(error.op(), error.op().empty() ? "" : ": ", status.message()));
  const auto name = status.GetPayload(kReasonPayload);
  if (v1::Reason reason{}; name && v1::Reason_Parse(std::string(*name), &reason)) {
    error.set_reason(reason);
  }
  return error;
}

absl::Status FromWire(const v1::Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

std::string NameOf(const v1::Op& op) {
  const auto* field = v1::Op::descriptor()->FindFieldByNumber(op.kind_case());
  return field == nullptr ? "" : std::string(field->name());
}

}  // namespace linalgd::wire
