// Views as kernels and the vendor's routines take them.
#pragma once

#include "core/cuda/runtime/matrices.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// These take views [count, rows, columns].
template <typename T, typename Byte>
kernels::Matrices<T> MatricesOf(const BasicView<Byte>& view) {
  const Shape& strides = view.layout.strides;
  return {reinterpret_cast<T*>(view.data()), strides[0], strides[1], strides[2]};
}

inline kernels::BatchShape BatchShapeOf(const View& view) {
  return {view.shape()[0], view.shape()[1], view.shape()[2]};
}

}  // namespace linalgd::core
