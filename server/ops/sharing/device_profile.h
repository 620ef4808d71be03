// What sharing a device needs to know of its back end.
#pragma once

#include <cstdint>

#include "core/runtime/device.h"

namespace linalgd::server {

enum class OpKind {
  kPass,     // Moves its arrays through the device.
  kProduct,  // Fills the device with arithmetic: a product, or a batch of small problems.
  kSteps,    // Many short kernels, each of which waits for the last: one large factorization.
};

struct Cost {
  double flops = 0;  // As server/ops/work.h estimates them.
  OpKind kind = OpKind::kPass;
};

struct DeviceProfile {
  static DeviceProfile Of(const core::Device& device);
  static DeviceProfile Gpu();
  static DeviceProfile Cpu();

  // How many long ops of this kind it takes to keep the device full.
  int Width(OpKind kind) const;
  // Whether each of them has all of the device until it ends, while the later ones wait.
  bool LinesUp(OpKind kind) const { return runs_kernels_in_order && kind != OpKind::kSteps; }

  // An op below this costs more to launch than to run, and is not even counted.
  static constexpr double kTinySeconds = 1e-5;

  double flops_per_second;
  // From this estimate on, an op is long.
  double long_seconds;
  // After this much device time, a long op no longer keeps others off the device.
  double overdue_seconds;
  int pass_width;
  int product_width;
  int steps_width;
  bool runs_kernels_in_order;

  // From this order on and up to this many columns, a solve with the f32 or f64 triangles of one
  // matrix treats each column alike, whatever the others hold.
  static constexpr int64_t kSmallestMergedOrder = 288;
  int64_t merged_columns;
};

}  // namespace linalgd::server
