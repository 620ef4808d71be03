#pragma once

#include "core/cuda/ops/matrix_batch.h"

namespace linalgd::core::kernels {

// The Q of each matrix of a batch of f32 or f64, as LAPACK stores it.
template <typename T>
struct Reflectors {
  Matrices<const T> vectors;
  const T* tau = nullptr;  // [count, steps]
  int64_t steps = 0;
};

// Up to this height a column stays in registers. Taller ones are much slower.
inline constexpr int kTallestReflectedOnChip = 4096;

// x = Q x or Q^T x, for contiguous x.
template <typename T>
cudaError_t LaunchReflect(cudaStream_t queue, const Reflectors<T>& q, bool transpose, T* x,
                          BatchShape shape);

}  // namespace linalgd::core::kernels
