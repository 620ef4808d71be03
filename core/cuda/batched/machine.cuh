// The instructions that differ between GPUs, or that have no name without the toolkit's headers.
#pragma once

#include "core/cuda/batched/args.h"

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

inline constexpr bool kHasMatrixUnit = __CUDA_ARCH__ >= 900;

// c += a b for a 16 x 8 and b 8 x 8, spread over the warp, in full IEEE precision. With g and t for
// the lane's quotient and remainder by 4, a[i] is element (g + i % 2 * 8, t + i / 2 * 4), b[i] is
// (t + 4 i, g), and c[i] is (g + i / 2 * 8, 2 t + i % 2). Needs kHasMatrixUnit.
__forceinline__ void MultiplyAdd(const double (&a)[4], const double (&b)[2], double (&c)[4]) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

template <typename T>
__forceinline__ T* DynamicShared() {
  extern __shared__ __align__(16) unsigned char dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared);
}

}  // namespace linalgd::core::batched
