// CUB's routines that serve as baselines, for float and double. With a null `work.data` each only
// sets `work.bytes`.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace linalgd::bench {

struct CubWork {
  cudaStream_t queue = nullptr;
  void* data = nullptr;
  size_t bytes = 0;
};

template <typename T>
struct Cub {
  static cudaError_t Sum(CubWork& work, const T* x, int64_t count, T* sum);
  static cudaError_t InclusiveSum(CubWork& work, const T* x, int count, T* out);
  static cudaError_t SortKeys(CubWork& work, const T* x, uint32_t count, T* out);
  static cudaError_t Flagged(CubWork& work, const T* x, const bool* mask, int count, T* out,
                             int64_t* found);
};

}  // namespace linalgd::bench
