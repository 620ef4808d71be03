#pragma once

#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// Replaces `index`, which is not negative, by its quotient, and returns the remainder.
__device__ inline int64_t Split(int64_t& index, const Divisor& divisor) {
  // The estimate is the quotient or one less.
  const int64_t estimate = __umul64hi(index, divisor.reciprocal);
  const int64_t rest = index - estimate * divisor.value;
  const bool short_by_one = rest >= divisor.value;
  index = estimate + short_by_one;
  return short_by_one ? rest - divisor.value : rest;
}

// The same for a divisor below 2^31.
__device__ inline int Split(int& index, const Divisor& divisor) {
  const int value = static_cast<int>(divisor.value);
  const int estimate = __umulhi(index, divisor.reciprocal >> 32);
  const int rest = index - estimate * value;
  const bool short_by_one = rest >= value;
  index = estimate + short_by_one;
  return short_by_one ? rest - value : rest;
}

template <int kOperands>
struct Positions {
  int64_t of[kOperands];
};

template <int kOperands>
__device__ Positions<kOperands> Locate(const Indexer& indexer, int64_t index) {
  Positions<kOperands> positions = {};
  const int last = indexer.rank - 1;
#pragma unroll 1
  for (int axis = 0; axis < last; ++axis) {
    const int64_t step = Split(index, indexer.extents[axis]);
    for (int i = 0; i < kOperands; ++i) positions.of[i] += step * indexer.strides[i][axis];
  }
  for (int i = 0; i < kOperands; ++i) positions.of[i] += index * indexer.strides[i][last];
  return positions;
}

// The first of the `per_thread` flat indices of this thread. The others follow a block apart.
__device__ inline int64_t FirstIndex(int per_thread = 1) {
  return static_cast<int64_t>(blockIdx.x) * (blockDim.x * per_thread) + threadIdx.x;
}

}  // namespace linalgd::core::kernels
