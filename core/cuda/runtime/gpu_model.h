// What decides which kernels a GPU runs, and how a test makes one GPU run those of another.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "absl/status/statusor.h"

namespace linalgd::core {

struct GpuModel {
  static GpuModel Of(const cudaDeviceProp& gpu) {
    return {10 * gpu.major + gpu.minor, static_cast<int>(gpu.sharedMemPerBlockOptin)};
  }

  int architecture = 0;  // A compute capability without its dot, such as 90.
  int shared_bytes = 0;  // The most that a block can have.
  // Whether the GPU is really a later one, which needs PTX and would allow more shared memory.
  bool emulated = false;
};

struct OlderGpu {
  std::string_view name;
  GpuModel model;
  // Of the kernels that a release has compiled ahead of time for it. None of these has clusters.
  int built_architecture;
};

inline constexpr OlderGpu kOlderGpus[] = {
    {"t4", {75, 64 << 10}, 75},
    {"a100", {80, 163 << 10}, 80},
    {"l4", {89, 99 << 10}, 80},
};

// For tests only: names one of kOlderGpus.
inline constexpr char kEmulatedGpuVariable[] = "LINALGD_TEST_GPU";

// The model by which `real` takes the paths of the older GPU of that name. The program's own
// kernels cannot be exchanged, so `built_architecture`, that of their code, must already be the
// right one.
absl::StatusOr<GpuModel> Emulate(std::string_view name, const GpuModel& real,
                                 int built_architecture);

}  // namespace linalgd::core
