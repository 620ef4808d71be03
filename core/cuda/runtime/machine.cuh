// The instructions that have no intrinsic. Those for clusters need compute capability 9.0.
#pragma once

#include "core/cuda/runtime/wait_limit.h"

namespace linalgd::core::kernels {

__device__ inline void PrefetchToL2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ inline void ExitThread() { asm volatile("exit;" ::: "memory"); }

// For a kernel that is launched early: waits until the one before has ended and its writes can be
// seen, and lets the next one be launched.
__device__ inline void FollowPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A word that one block writes while another reads it.
__device__ inline uint32_t LoadRelaxed(const uint32_t* address) {
  uint32_t word;
  asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  return word;
}
__device__ inline uint64_t LoadRelaxed(const uint64_t* address) {
  uint64_t word;
  asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  return word;
}
__device__ inline void StoreRelaxed(uint32_t* address, uint32_t word) {
  asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(address), "r"(word) : "memory");
}
__device__ inline void StoreRelaxed(uint64_t* address, uint64_t word) {
  asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}

#if __CUDA_ARCH__ >= 900

// The two halves of a barrier for all threads of a cluster.
__device__ inline void ArriveInCluster() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
__device__ inline void WaitForCluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// Lives in shared memory, and counts the bytes that the blocks of a cluster send to its block. A
// phase ends when all that were expected have come.
class ArrivalCounter {
 public:
  __device__ void Initialize() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(Address(this)) : "memory");
  }

  // For one thread, once in each phase.
  __device__ void Expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(Address(this)),
                 "r"(bytes)
                 : "memory");
  }

  // Writes `data` to the twin of `place` in block `rank`, and tells the twin of this counter.
  __device__ void Send(uint4 data, uint4* place, int rank) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, "
        "[%5];" ::"r"(Twin(place, rank)),
        "r"(data.x), "r"(data.y), "r"(data.z), "r"(data.w), "r"(Twin(this, rank))
        : "memory");
  }

  __device__ void Send(uint64_t data, uint64_t* place, int rank) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(
            Twin(place, rank)),
        "l"(data), "r"(Twin(this, rank))
        : "memory");
  }
  __device__ void Send(uint32_t data, uint32_t* place, int rank) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
            Twin(place, rank)),
        "r"(data), "r"(Twin(this, rank))
        : "memory");
  }

  // Waits for the end of the phase of that parity. False if that runs out, which it reports.
  __device__ bool Wait(int parity, const WaitLimit& limit) {
    uint32_t ended = 0;
#pragma unroll 1
    for (int tries = 0; ended == 0 && tries < limit.polls; ++tries) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
          "selp.b32 %0, 1, 0, p; }"
          : "=r"(ended)
          : "r"(Address(this)), "r"(parity)
          : "memory");
    }
    if (ended == 0) limit.Report();
    return ended != 0;
  }

 private:
  static __device__ uint32_t Address(const void* place) { return __cvta_generic_to_shared(place); }
  static __device__ uint32_t Twin(const void* place, int rank) {
    uint32_t twin;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(twin) : "r"(Address(place)), "r"(rank));
    return twin;
  }

  uint64_t state_;
};

#endif

}  // namespace linalgd::core::kernels
