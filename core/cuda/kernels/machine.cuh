// The instructions that have no intrinsic.
#pragma once

namespace linalgd::core::kernels {

__device__ inline void PrefetchToL2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

}  // namespace linalgd::core::kernels
