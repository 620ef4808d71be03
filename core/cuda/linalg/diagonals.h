// Kernels that read the diagonal or the values of each factorization in a batch of f32 or f64.
#pragma once

#include "core/cuda/runtime/matrices.h"

namespace linalgd::core::kernels {

template <typename T>
struct Diagonals {
  // As LinalgPrimitives::Logdet. `permutation` may be null.
  static cudaError_t Logdet(cudaStream_t queue, const T* packed, const int32_t* permutation,
                            int64_t count, int n, int power, T* out);

  // As LinalgPrimitives::DivideByValues, where `shape` is that of x.
  static cudaError_t Divide(cudaStream_t queue, const T* values, double tolerance, T* x,
                            BatchShape shape);
};

}  // namespace linalgd::core::kernels
