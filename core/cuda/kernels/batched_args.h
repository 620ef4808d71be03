// What the host and the batched kernels agree on. Like the kernels, it includes no system header,
// since NVRTC compiles it on machines that have none.
#pragma once

namespace linalgd::core::batched {

inline constexpr int kWarpSize = 32;

// Strides are in elements. The outputs are those of Factors.
struct FactorArgs {
  const void* a;
  long long batch_stride;
  long long row_stride;
  long long column_stride;
  void* packed;
  int* permutation;
  void* tau;
  int* info;
  long long count;
  int rows;
  int columns;
  double tolerance;
};

}  // namespace linalgd::core::batched
