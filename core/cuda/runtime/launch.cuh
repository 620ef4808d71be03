#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "core/cuda/runtime/registry.h"

namespace linalgd::core::kernels {

template <auto kKernel>
inline const bool kRegistered = RegisterKernel(reinterpret_cast<const void*>(kKernel));

// Grids have one dimension, since the other two stop at 65,535.
struct Grid {
  int64_t blocks = 1;
  int threads = 1;
  int cluster = 1;  // The blocks that are sure to run together.
  // Whether the blocks may start before the kernel ahead has ended; see FollowPreviousKernel.
  // Like clusters, this needs code for compute capability 9.0.
  bool early = false;
  int shared_bytes = 0;  // Besides what the kernel declares.
};

// The one way to launch a kernel, so that LoadKernels knows them all.
template <auto kKernel, typename... Arguments>
cudaError_t Launch(const Grid& grid, cudaStream_t queue, const Arguments&... arguments) {
  static_cast<void>(kRegistered<kKernel>);
  if (grid.blocks > INT32_MAX) return cudaErrorInvalidConfiguration;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(grid.blocks);
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = queue;
  cudaLaunchAttribute attributes[2] = {};
  config.attrs = attributes;
  if (grid.cluster > 1) {
    attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
    attributes[config.numAttrs++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
  }
  if (grid.early) {
    attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
  }
  return cudaLaunchKernelEx(&config, kKernel, arguments...);
}

// Allows a kernel the largest clusters of the current GPU, and returns their size in blocks. 0 if
// the GPU has none, or runs the kernel from code for one that has none.
template <auto kKernel>
int LargestCluster(int threads) {
  cudaFuncAttributes attributes = {};
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(1024);
  config.blockDim = dim3(threads);
  int size = 0;
  if (cudaFuncGetAttributes(&attributes, kKernel) == cudaSuccess && attributes.ptxVersion >= 90) {
    cudaFuncSetAttribute(kKernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    cudaOccupancyMaxPotentialClusterSize(&size, kKernel, &config);
  }
  cudaGetLastError();
  return size;
}

}  // namespace linalgd::core::kernels
