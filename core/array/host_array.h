#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/array/dtype.h"
#include "core/array/shape.h"

namespace linalgd {

// A row-major array in this process's memory. The default is an empty vector of f64.
class HostArray {
 public:
  HostArray() = default;

  // Refuses a malformed shape, and one that memory cannot hold.
  static absl::StatusOr<HostArray> Zeros(DType dtype, const Shape& shape);

  // Refuses `bytes` of another size than `shape` needs.
  static absl::StatusOr<HostArray> FromBytes(DType dtype, const Shape& shape,
                                             std::vector<std::byte> bytes);

  template <typename T>
  static absl::StatusOr<HostArray> FromValues(const Shape& shape, const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const std::byte*>(values.data());
    return FromBytes(DType::Of<T>(), shape, {first, first + values.size() * sizeof(T)});
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  absl::Span<const std::byte> bytes() const { return bytes_; }
  absl::Span<std::byte> bytes() { return absl::MakeSpan(bytes_); }

  // The elements. Empty unless T is the type of dtype().
  template <typename T>
  absl::Span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes_.data()), CountOf<T>()};
  }
  template <typename T>
  absl::Span<T> values() {
    return {reinterpret_cast<T*>(bytes_.data()), CountOf<T>()};
  }

  // The elements of any dtype, each as the nearest double. Empty for opaque and complex ones.
  std::vector<double> ToDoubles() const;

 private:
  template <typename T>
  size_t CountOf() const {
    return dtype_ == DType::Of<T>() ? bytes_.size() / sizeof(T) : 0;
  }

  DType dtype_;
  Shape shape_ = {0};
  std::vector<std::byte> bytes_;
};

}  // namespace linalgd
