#pragma once

#include <cuda_runtime_api.h>

#include "core/cuda/runtime/matrices.h"

namespace linalgd::core::kernels {

inline constexpr int kLargestComplexTile = 32;

// x = triangle^-1 x by substitution, for cuComplex or cuDoubleComplex. `shape` is that of x, which
// has at most kLargestComplexTile rows.
template <typename T>
cudaError_t LaunchComplexTileSolve(cudaStream_t queue, Matrices<const T> triangle, bool lower,
                                   bool unit_diagonal, Matrices<T> x, BatchShape shape);

}  // namespace linalgd::core::kernels
