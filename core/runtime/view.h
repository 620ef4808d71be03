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

// `count` indices of `axis`, from `first`.
template <typename Byte>
BasicView<Byte> Slice(const BasicView<Byte>& x, int axis, int64_t first, int64_t count) {
  return x.With(x.layout.Sliced(axis, first, count));
}

template <typename Byte>
BasicView<Byte> Transposed(const BasicView<Byte>& x) {
  return x.With(x.layout.Transposed());
}

// Of matrices [count, m, n].
template <typename Byte>
BasicView<Byte> Rows(const BasicView<Byte>& matrices, int64_t first, int64_t count) {
  return Slice(matrices, 1, first, count);
}

template <typename Byte>
BasicView<Byte> Columns(const BasicView<Byte>& matrices, int64_t first, int64_t count) {
  return Slice(matrices, 2, first, count);
}

}  // namespace linalgd::core
