#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/cuda/batched/kernel_spec.h"
#include "core/cuda/jit/kernel_cache.h"

namespace linalgd::core::batched {

// Runs kernels on one GPU, which must be current, and compiles each at its first use. Thread-safe.
//
// It uses the runtime API alone, since a program that links the driver's library does not start
// on a machine without one.
class Launcher {
 public:
  explicit Launcher(const cudaDeviceProp& gpu);
  ~Launcher();

  // Whether NVRTC knows this GPU, and it has room for the kernel's blocks.
  bool CanRun(const KernelSpec& spec) const;

  absl::Status Launch(const KernelSpec& spec, FactorArgs args, cudaStream_t queue);
  absl::Status Launch(const KernelSpec& spec, SolveArgs args, cudaStream_t queue);

 private:
  absl::StatusOr<cudaKernel_t> Load(const KernelSpec& spec, const std::string& code);
  absl::Status LaunchGrid(const KernelSpec& spec, dim3 grid, void* args, cudaStream_t queue);

  const int architecture_;
  const bool compiles_;
  const int64_t shared_bytes_;
  const int multiprocessors_;
  KernelCache cache_;

  std::mutex mutex_;
  std::vector<cudaLibrary_t> libraries_;
};

}  // namespace linalgd::core::batched
