// How a kernel finds its elements: from a flat index to a position in each operand.
#pragma once

#include <cuda_runtime_api.h>

#include <concepts>
#include <cstdint>

namespace linalgd::core::kernels {

constexpr __host__ __device__ int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// A positive number with its reciprocal, since a GPU divides 64-bit integers slowly.
struct Divisor {
  Divisor() = default;
  explicit Divisor(int64_t divisor) : value(divisor), reciprocal(UINT64_MAX / divisor) {}

  int64_t value = 1;
  uint64_t reciprocal = UINT64_MAX;
};

// Nested loops, innermost first. There is one more than a view has axes, for the parts of an
// element.
struct Indexer {
  static constexpr int kMaxAxes = 9;
  static constexpr int kMaxOperands = 3;

  int rank = 1;
  Divisor extents[kMaxAxes];
  int64_t strides[kMaxOperands][kMaxAxes] = {};
};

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
