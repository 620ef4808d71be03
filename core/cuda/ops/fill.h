#pragma once

#include <cstddef>

#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// Runs of contiguous bytes, each covered by aligned slots of 16.
struct FillPlan {
  static constexpr int kSlot = 16;
  static constexpr int kMaxPeriod = 256;

  std::byte* first = nullptr;
  Indexer runs;  // In bytes.
  int64_t run_count = 0;
  int64_t run_bytes = 0;
  Divisor slots_per_run;
  int grain = 1;   // A power of two up to 8 that divides the start and the length of every run.
  Divisor period;  // The size of an element.
  alignas(kSlot) std::byte pattern[kMaxPeriod + kSlot] = {};  // The element, repeated.
};

cudaError_t LaunchFill(cudaStream_t queue, const FillPlan& plan);

}  // namespace linalgd::core::kernels
