// The little that the benchmark itself runs on the GPU, apart from the vendor's libraries.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace linalgd::bench {

// T is float or double.
template <typename T>
cudaError_t LaunchGaussian(cudaStream_t queue, T* x, int64_t count, uint64_t seed);

cudaError_t LaunchEmptyKernel(cudaStream_t queue);

}  // namespace linalgd::bench
