#pragma once

#include <concepts>
#include <cstdint>

#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// The extents of a contiguous batch.
struct BatchShape {
  int64_t count = 0;
  int64_t rows = 0;
  int64_t columns = 0;
};

// Matrices of one shape. Element (i, j) of matrix b is data[b * batch + i * row + j * column].
template <typename T>
struct Matrices {
  // The parts from element (i, j) on.
  Matrices From(int64_t i, int64_t j) const {
    return {data + i * row + j * column, batch, row, column};
  }
  template <std::same_as<const T> Constant>
  operator Matrices<Constant>() const {
    return {data, batch, row, column};
  }

  T* data = nullptr;
  int64_t batch = 0;
  int64_t row = 0;
  int64_t column = 0;
};

}  // namespace linalgd::core::kernels
