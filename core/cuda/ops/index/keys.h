// The kernels around a radix sort, and those that need none.
#pragma once

#include <cstddef>

#include "core/cuda/runtime/indexer.h"
#include "core/ops/sort_key.h"

namespace linalgd::core::kernels {

// Contiguous rows to sort, and where the result goes.
struct SortedRows {
  functions::SortKey key;
  const std::byte* in = nullptr;
  std::byte* out = nullptr;
  bool indices = false;
  int64_t count = 0;  // Of all elements.
  Divisor length;
};

// The whole sort of short rows: each element counts those that go before it.
cudaError_t LaunchSortByCounting(cudaStream_t queue, const SortedRows& rows);

// Writes each element's key, of 4 bytes or for wider elements 8, and its place among all.
cudaError_t LaunchMakeKeys(cudaStream_t queue, const SortedRows& rows, void* keys,
                           uint32_t* places);
// keys[i] = the row of places[i].
cudaError_t LaunchRowKeys(cudaStream_t queue, const SortedRows& rows, const uint32_t* places,
                          uint32_t* keys);
// Writes the result, from the sorted `places`.
cudaError_t LaunchEmitSorted(cudaStream_t queue, const SortedRows& rows, const uint32_t* places);

// Copies floats, and sets `*found` if one is NaN.
template <typename T>
cudaError_t LaunchCopyAndFindNans(cudaStream_t queue, const T* in, T* out, int64_t count,
                                  int* found);

// As SortPrimitives::Search.
cudaError_t LaunchSearch(cudaStream_t queue, functions::SortKey key, const std::byte* sorted,
                         int64_t length, const std::byte* values, int64_t count, bool right,
                         int64_t* out);

}  // namespace linalgd::core::kernels
