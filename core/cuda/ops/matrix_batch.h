// Kernels for batches of matrices of any size and count, in f32 and f64. They keep nothing on chip,
// and serve where a vendor's call for each matrix would cost more than the work.
#pragma once

#include "core/cuda/runtime/matrices.h"

namespace linalgd::core::kernels {

template <typename T>
struct MatrixBatch {
  // Zeroes the other triangle of each matrix, and with `unit_diagonal` sets the diagonal to 1.
  // Also for complex numbers.
  static cudaError_t KeepTriangle(cudaStream_t queue, T* x, BatchShape shape, bool lower,
                                  bool unit_diagonal);

  // As LinalgPrimitives::Permute.
  static cudaError_t Permute(cudaStream_t queue, const int32_t* permutation, bool inverse,
                             const T* in, T* out, BatchShape shape);

  // c = a b, where `shape` is that of c, and each sum has `depth` terms. Also for uint64_t.
  static cudaError_t Multiply(cudaStream_t queue, Matrices<const T> a, Matrices<const T> b, T* c,
                              BatchShape shape, int depth);

  // x = triangle^-1 x, by substitution.
  static cudaError_t Substitute(cudaStream_t queue, Matrices<const T> triangle, bool lower,
                                bool unit_diagonal, Matrices<T> x, BatchShape shape);

  // pointers[i] = first + i * stride, as the vendor's batched routines want. Also for complex
  // numbers.
  static cudaError_t ListPointers(cudaStream_t queue, T* first, int64_t stride, int64_t count,
                                  T** pointers);
};

}  // namespace linalgd::core::kernels
