// How a kernel finds its elements: from a flat index to a position in each operand. NVRTC compiles
// this too.
#pragma once

#include "core/runtime/portable.h"

#ifndef __CUDACC_RTC__
#include <cuda_runtime_api.h>
#endif

namespace linalgd::core::kernels {

constexpr __host__ __device__ int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// A positive number with its reciprocal, since a GPU divides 64-bit integers slowly.
struct Divisor {
  Divisor() = default;
  explicit Divisor(int64_t divisor) : value(divisor), reciprocal(~uint64_t{0} / divisor) {}

  int64_t value = 1;
  uint64_t reciprocal = ~uint64_t{0};
};

// Nested loops, innermost first. There is one more than a view has axes, for the parts of an
// element.
struct Indexer {
  static constexpr int kMaxAxes = 9;
  static constexpr int kMaxOperands = 4;

  int rank = 1;
  Divisor extents[kMaxAxes];
  int64_t strides[kMaxOperands][kMaxAxes] = {};
};

}  // namespace linalgd::core::kernels
