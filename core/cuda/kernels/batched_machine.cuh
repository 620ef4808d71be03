// The instructions that differ between GPUs, or that have no name without the toolkit's headers.
#pragma once

#include "core/cuda/kernels/batched_args.h"

namespace linalgd::core::batched {

inline constexpr unsigned kWholeWarp = 0xffffffff;

// Starts a copy from global to shared memory, of zeros unless `wanted`. `source` is then not read.
template <typename T>
__forceinline__ void CopyAsync(T* destination, const T* source, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(destination));
  const int bytes = wanted ? sizeof(T) : 0;
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source),
                 "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(source),
                 "n"(sizeof(T)), "r"(bytes));
  }
#else
  *destination = wanted ? *source : T{};
#endif
}

// Waits for the copies that the threads of this warp have started.
__forceinline__ void AwaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

__forceinline__ unsigned WarpMax(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kWholeWarp, value);
#else
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    value = max(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  return value;
#endif
}

}  // namespace linalgd::core::batched
