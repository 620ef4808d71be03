#pragma once

#include "core/cuda/linalg/element_parts.h"
#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// What runs before and after the vendor's eigh, SVD or eig of contiguous square matrices, so that
// its `info` can be believed.
template <typename T>
struct ScaledBatch {
  // Scales each matrix by a power of two so that its largest element is near 1. Clears one that is
  // not finite. With `lower` it first clears what is above the diagonal of column-major matrices.
  cudaError_t Prepare(cudaStream_t queue, T* matrices, bool lower) const;

  // Undoes the scaling in `values` [count, n]. Sets `info` to -1 where they or the input are not
  // finite, and leaves the vendor's answer elsewhere.
  cudaError_t Judge(cudaStream_t queue, RealOf<T>* values, int32_t* info) const;

  int64_t count = 0;
  int64_t n = 0;
  uint32_t* magnitudes = nullptr;  // [count], zero at first.
};

}  // namespace linalgd::core::kernels
