#pragma once

#include <cstddef>

#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// A copy of matrices whose rows are contiguous in `out`, and whose columns are in `in`.
struct TransposePlan {
  std::byte* out = nullptr;
  const std::byte* in = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t out_pitch = 0;  // In bytes, from row to row.
  int64_t in_pitch = 0;   // In bytes, from column to column.
  Indexer matrices;       // In bytes, for `out` and `in`.
  int64_t count = 0;
};

// For words of 1, 2, 4 or 8 bytes.
cudaError_t LaunchTranspose(cudaStream_t queue, const TransposePlan& plan, int word_bytes);

}  // namespace linalgd::core::kernels
