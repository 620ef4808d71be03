#include "core/array/host_array.h"

#include <new>

#include "core/array/status_macros.h"

namespace linalgd {

absl::StatusOr<HostArray> HostArray::Zeros(DType dtype, const Shape& shape) {
  LINALGD_RETURN_IF_ERROR(CheckShape(shape));
  try {
    return FromBytes(dtype, shape, std::vector<std::byte>(ByteCount(dtype, shape)));
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("this host has no ", ByteCount(dtype, shape), " bytes for shape ",
                             ToString(shape), " of ", dtype.name());
  }
}

absl::StatusOr<HostArray> HostArray::FromBytes(DType dtype, const Shape& shape,
                                               std::vector<std::byte> bytes) {
  LINALGD_RETURN_IF_ERROR(CheckShape(shape));
  if (std::ssize(bytes) != ByteCount(dtype, shape)) {
    return InvalidArgument("shape ", ToString(shape), " of ", dtype.name(), " needs ",
                           ByteCount(dtype, shape), " bytes, but ", bytes.size(), " came");
  }
  HostArray array;
  array.dtype_ = dtype;
  array.shape_ = shape;
  array.bytes_ = std::move(bytes);
  return array;
}

std::vector<double> HostArray::ToDoubles() const {
  std::vector<double> result;
  if (dtype_.is_opaque() || dtype_.is_complex()) return result;
  result.reserve(ElementCount(shape_));
  if (dtype_ == DType::kBool) {
    for (const Bool value : values<Bool>()) result.push_back(value ? 1 : 0);
    return result;
  }
  VisitNumber(dtype_, [&]<typename T>(T) {
    for (const T value : values<T>()) result.push_back(static_cast<double>(value));
  });
  return result;
}

}  // namespace linalgd
