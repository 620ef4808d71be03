// The kernel of the large Cholesky, in f32 and f64.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/cuda/runtime/matrices.h"
#include "core/cuda/runtime/wait_limit.h"

namespace linalgd::core::kernels::cholesky {

inline constexpr int kTileRows = 128;
inline constexpr int kTileColumns = 64;

template <typename T>
struct Batch {
  Matrices<const T> input;  // With any strides. Only the lower triangles are read.
  T* factors = nullptr;     // Contiguous, column-major and aligned to 16 bytes.
  int32_t* info = nullptr;  // As in Factors. Written with the last column.
  int64_t count = 0;
  int order = 0;
  std::byte* work = nullptr;  // WorkBytes, zero before the first panel.
  WaitLimit limit;
};

int64_t WorkBytes(int64_t count, int order);

// Factorizes the columns from `first` to before `last`, which are multiples of kTileColumns or the
// order. The first panel reads the input, and copies the columns after it into `factors`. Each
// later one works in place, and the products of all earlier columns must have been taken from it.
//
// A block holds at least `shared_bytes` of shared memory, needed or not. Unless that is 0, it must
// always be the same on one GPU.
template <typename T>
cudaError_t LaunchPanel(cudaStream_t queue, const Batch<T>& batch, int first, int last,
                        int shared_bytes = 0);

}  // namespace linalgd::core::kernels::cholesky
