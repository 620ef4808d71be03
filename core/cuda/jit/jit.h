#pragma once

#include <cuda_runtime_api.h>

#include "absl/status/status.h"
#include "core/cuda/jit/kernel_cache.h"
#include "core/cuda/jit/kernel_source.h"
#include "core/cuda/runtime/gpu_model.h"

namespace linalgd::core {

// Runs kernels from their source on one GPU, which must be current. Each is compiled at its first
// use, on the thread that asks for it. Thread-safe.
//
// It uses the runtime API alone, since a program that links the driver's library does not start
// on a machine without one.
class Jit {
 public:
  // Above what any kernel with dynamic shared memory declares besides.
  static constexpr int kStaticSharedBytes = 12 << 10;

  explicit Jit(const GpuModel& gpu);

  // Whether NVRTC knows this GPU, and a block can have that much dynamic shared memory.
  bool CanRun(int dynamic_shared_bytes) const;

  // The kernel takes one argument, which `argument` points to.
  absl::Status Launch(const KernelSource& source, dim3 grid, int threads, void* argument,
                      cudaStream_t queue);

 private:
  const GpuModel gpu_;
  const bool compiles_;
  KernelCache cache_;
};

}  // namespace linalgd::core
