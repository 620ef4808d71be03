// CUB's stable radix sort, for the few types that all others are mapped to: each takes seconds to
// compile.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace linalgd::core::kernels {

// The input is in `current`, and so is the result: a sort may exchange the two.
template <typename T>
struct TwoBuffers {
  T* current = nullptr;
  T* spare = nullptr;
};

// With a null `work` these only set `work_bytes`.
//
// T is float, double, int32_t or int64_t.
template <typename T>
cudaError_t RadixSort(cudaStream_t queue, void* work, size_t& work_bytes, TwoBuffers<T>& keys,
                      uint32_t count);

// By the lowest `bits` of uint32_t or uint64_t keys.
template <typename Key>
cudaError_t RadixSort(cudaStream_t queue, void* work, size_t& work_bytes, TwoBuffers<Key>& keys,
                      TwoBuffers<uint32_t>& places, uint32_t count, int bits);

}  // namespace linalgd::core::kernels
