// The little that the benchmark itself runs on the GPU, apart from the vendor's libraries.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace linalgd::bench {

// T is float or double.
template <typename T>
cudaError_t LaunchGaussian(cudaStream_t queue, T* x, int64_t count, uint64_t seed);

// cub::DeviceReduce::Sum. With a null `work` it only sets `work_bytes`.
template <typename T>
cudaError_t CubSum(cudaStream_t queue, void* work, size_t& work_bytes, const T* x, int64_t count,
                   T* sum);

cudaError_t LaunchEmptyKernel(cudaStream_t queue);

}  // namespace linalgd::bench
