#include "server/ops/sharing/device_profile.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace linalgd::server {

DeviceProfile DeviceProfile::Of(const core::Device& device) {
  return device.id().starts_with("cpu") ? Cpu() : Gpu();
}

// One kernel fills a GPU, and a second covers the gap until the next starts. An LU of order 4,096
// computes for about a sixth of its time. The merged columns are those of cuda/linalg/triangular/.
DeviceProfile DeviceProfile::Gpu() {
  return {.flops_per_second = 6e13,
          .long_seconds = 1e-3,
          .overdue_seconds = 0.25,
          .pass_width = 2,
          .product_width = 2,
          .steps_width = 8,
          .runs_kernels_in_order = true,
          .merged_columns = 64};
}

// A pass takes one core, and OpenBLAS takes all. The merged columns are those of cpu/narrow_solve.
DeviceProfile DeviceProfile::Cpu() {
  return {.flops_per_second = 1e11,
          .long_seconds = 2e-3,
          .overdue_seconds = 1,
          .pass_width = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U)),
          .product_width = 1,
          .steps_width = 1,
          .runs_kernels_in_order = false,
          .merged_columns = 16};
}

int DeviceProfile::Width(OpKind kind) const {
  switch (kind) {
    case OpKind::kPass:
      return pass_width;
    case OpKind::kProduct:
      return product_width;
    case OpKind::kSteps:
      return steps_width;
  }
  std::abort();
}

}  // namespace linalgd::server
