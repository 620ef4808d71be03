// The caller's own memory, as the source of an upload or the destination of a download.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "core/array/dtype.h"
#include "core/array/shape.h"

namespace linalgd {

// Element (i, j, ...) is data[i * strides[0] + j * strides[1] + ...]. A stride may be negative, and
// in a source zero. There are no default strides, so no order of rows and columns is assumed.
//
// It owns nothing. The memory is needed only until the call that takes the view returns.
template <typename Byte>
struct BasicHostView {
  BasicHostView(DType type, Byte* first, const Shape& extents, const Shape& steps)
      : dtype(type), data(first), shape(extents), strides(steps) {}

  template <typename T>
    requires(std::is_const_v<Byte> || !std::is_const_v<T>)
  BasicHostView(T* first, const Shape& extents, const Shape& steps)
      : BasicHostView(DType::Of<T>(), reinterpret_cast<Byte*>(first), extents, steps) {}

  // Implicit, so that a matrix, block, map or transpose of Eigen's can be passed as it is. One
  // whose type is a vector has rank 1.
  template <typename Matrix>
    requires requires(Matrix& matrix) {
      {
        matrix.data()
      } -> std::convertible_to<std::conditional_t<std::is_const_v<Byte>, const void*, void*>>;
      matrix.rowStride();
    }
  BasicHostView(Matrix&& matrix)  // NOLINT(bugprone-forwarding-reference-overload): constrained.
      : BasicHostView(matrix.data(), {matrix.rows(), matrix.cols()},
                      {matrix.rowStride(), matrix.colStride()}) {
    if constexpr (std::remove_reference_t<Matrix>::IsVectorAtCompileTime != 0) {
      shape = {matrix.size()};
      strides = {matrix.innerStride()};
    }
  }

  DType dtype;
  Byte* data;
  Shape shape;
  Shape strides;
};

using HostView = BasicHostView<const std::byte>;
using MutableHostView = BasicHostView<std::byte>;

}  // namespace linalgd
