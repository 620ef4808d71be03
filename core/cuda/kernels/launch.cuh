#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "core/cuda/kernels/registry.h"

namespace linalgd::core::kernels {

template <auto kKernel>
inline const bool kRegistered = RegisterKernel(reinterpret_cast<const void*>(kKernel));

// Grids have one dimension, since the other two stop at 65,535.
struct Grid {
  int64_t blocks = 1;
  int threads = 1;
};

// The one way to launch a kernel, so that LoadKernels knows them all.
template <auto kKernel, typename... Arguments>
cudaError_t Launch(const Grid& grid, cudaStream_t queue, const Arguments&... arguments) {
  static_cast<void>(kRegistered<kKernel>);
  if (grid.blocks > INT32_MAX) return cudaErrorInvalidConfiguration;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(grid.blocks);
  config.blockDim = dim3(grid.threads);
  config.stream = queue;
  return cudaLaunchKernelEx(&config, kKernel, arguments...);
}

}  // namespace linalgd::core::kernels
