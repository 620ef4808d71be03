#pragma once

#include "core/runtime/portable.h"

namespace linalgd::core::kernels {

// Bounds a kernel's waits for other blocks, and reports one that runs out. From then on every wait
// for the stream fails, so nothing that the kernel left unwritten can be read.
struct WaitLimit {
#ifdef __CUDACC__
  __device__ void Report() const { *reinterpret_cast<volatile uint64_t*>(flag) = mark; }
#endif

  uint64_t* flag = nullptr;  // In the host's memory.
  uint64_t mark = 0;
  int polls = 1 << 26;  // Some tens of seconds.
};

}  // namespace linalgd::core::kernels
