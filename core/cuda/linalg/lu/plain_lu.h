#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace linalgd::core::kernels {

inline constexpr int kLargestPlainLu = 512;

// As getrf, for a contiguous batch of real or complex column-major matrices, without an `info`.
// It stands in for cuBLAS's batched LU, whose factors are false after a zero pivot.
template <typename T>
cudaError_t LaunchPlainLu(cudaStream_t queue, T* matrices, int64_t count, int n, int32_t* pivots);

}  // namespace linalgd::core::kernels
