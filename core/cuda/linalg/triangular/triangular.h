// Solves with triangular factors: which kernel takes them, and what is kept to speed them up.
#pragma once

#include <cublas_v2.h>

#include "core/cuda/linalg/triangular/triangle_tiles.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

// x = triangles^-1 x by substitution, in halves that a product joins. The rows of x are contiguous.
template <typename T>
absl::Status SolveInStrips(cudaStream_t queue, cublasHandle_t blas,
                           const kernels::Triangles<T>& triangles, kernels::Matrices<T> x,
                           int64_t count, int64_t columns);

// For an LU or a Cholesky. Of one large matrix it keeps the inverses of its diagonal tiles as
// `factors.extra`. They add less than a quarter to its memory. Leaves other factors alone.
absl::Status PrepareSolves(CudaStream& stream, Factors& factors);

bool HasInvertedTiles(const Factors& factors);

// As FusedSolve, for factors that PrepareSolves has added to.
absl::StatusOr<bool> SolvePrepared(CudaStream& stream, const Factors& factors, bool transpose,
                                   const View& b, const MutableView& x);

}  // namespace linalgd::core
