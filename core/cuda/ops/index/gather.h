#pragma once

#include <cstddef>

#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// As IndexPrimitives::AddOffsets.
struct OffsetsPlan {
  const int64_t* indices = nullptr;
  bool is_signed = true;
  Indexer indexer;  // In elements, for the offsets and then the indices.
  int64_t count = 0;
  int64_t extent = 0;
  int64_t stride = 0;
  int64_t* offsets = nullptr;
  int64_t* fault = nullptr;
};

cudaError_t LaunchAddOffsets(cudaStream_t queue, const OffsetsPlan& plan);

// Moves words between contiguous rows, and blocks that lie at the offsets.
struct GatherPlan {
  std::byte* block = nullptr;
  std::byte* rows = nullptr;
  const int64_t* offsets = nullptr;
  // If set, the rows are written to the blocks. It lists them in the order of their offsets.
  const int64_t* order = nullptr;
  int64_t count = 0;
  int64_t element_bytes = 0;
  Divisor row_words;
  Indexer indexer;  // In bytes, for a word within its row and then within its block.
};

// Words have 1, 2, 4 or 8 bytes.
cudaError_t LaunchGather(cudaStream_t queue, const GatherPlan& plan, int word_bytes);

}  // namespace linalgd::core::kernels
