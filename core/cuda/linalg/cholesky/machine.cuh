// The instructions of the large Cholesky that differ between GPUs, or have no intrinsic.
#pragma once

#include <cstdint>

#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels::cholesky {

// What was written before a value was stored, also by other threads before a barrier, can be read
// after that value was loaded.
__device__ inline void StoreRelease(uint32_t* address, uint32_t word) {
  asm volatile("st.release.gpu.global.b32 [%0], %1;" ::"l"(address), "r"(word) : "memory");
}
__device__ inline uint32_t LoadAcquire(const uint32_t* address) {
  uint32_t word;
  asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  return word;
}

// Starts to copy kCount elements, aligned as a whole, from global to shared memory, if `wanted`.
template <int kCount, typename T>
__device__ void StartCopy(T* to, const T* from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  const uint32_t address = __cvta_generic_to_shared(to);
  if constexpr (kCount * sizeof(T) == 16) {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::
            "r"(address),
        "l"(from), "r"(int{wanted})
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], %3; }" ::
            "r"(address),
        "l"(from), "r"(int{wanted}), "n"(kCount * sizeof(T))
        : "memory");
  }
#else
  using Unit = Pack<T, kCount>;
  if (wanted) *reinterpret_cast<Unit*>(to) = *reinterpret_cast<const Unit*>(from);
#endif
}

// Makes a group of the copies that this thread has started since the last one.
__device__ inline void GroupCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but the latest kPending of this thread's groups.
template <int kPending>
__device__ void AwaitGroups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

#if __CUDA_ARCH__ >= 800
inline constexpr bool kHasMatrixUnit = true;
#else
inline constexpr bool kHasMatrixUnit = false;
#endif

// c += a b for a 16 x 8 and b 8 x 8, spread over the warp, in full IEEE precision. With g and t for
// the lane's quotient and remainder by 4, a[i] is element (g + i % 2 * 8, t + i / 2 * 4), b[i] is
// (t + 4 i, g), top[i] is c's (g, 2 t + i), and bottom[i] lies 8 rows below. Needs kHasMatrixUnit.
__device__ inline void MultiplyAdd(const double (&a)[4], const double (&b)[2], double* top,
                                   double* bottom) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+d"(top[0]), "+d"(top[1]), "+d"(bottom[0]), "+d"(bottom[1])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    double* const c = i % 2 == 0 ? top : bottom;
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(c[0]), "+d"(c[1])
                 : "d"(a[i]), "d"(b[i / 2]));
  }
#endif
}

}  // namespace linalgd::core::kernels::cholesky
