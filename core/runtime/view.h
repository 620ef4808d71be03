#pragma once

#include <cstddef>
#include <utility>

#include "core/array/dtype.h"
#include "core/array/layout.h"
#include "core/array/op_rules.h"

namespace linalgd::core {

// Elements in device memory that someone else owns. The layout has passed CheckLayout against its
// buffer, and that of a MutableView has passed CheckWritable too.
template <typename Byte>
struct BasicView {
  Byte* base = nullptr;  // The buffer's first byte, aligned to 256.
  DType dtype;
  Layout layout;

  const Shape& shape() const { return layout.shape; }
  ArrayType type() const { return {dtype, layout.shape}; }
  // The address of element (0, 0, ...).
  Byte* data() const { return base + layout.offset * dtype.size(); }
  // Other elements of the same buffer.
  BasicView With(Layout other) const { return {base, dtype, std::move(other)}; }

  operator BasicView<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {base, dtype, layout};
  }
};

using View = BasicView<const std::byte>;
using MutableView = BasicView<std::byte>;

}  // namespace linalgd::core
