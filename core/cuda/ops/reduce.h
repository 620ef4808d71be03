#pragma once

#include <cstddef>

#include "core/array/op_kinds.h"
#include "core/cuda/ops/elementwise.h"
#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

struct ReduceTarget {
  ReduceKind kind = ReduceKind::kSum;
  std::byte* out = nullptr;
  NumberFormat format;
  double divisor = 1;  // Of a sum.
};

// T is one of the four floats, or Partial.
template <typename T>
cudaError_t LaunchReduce(cudaStream_t queue, const ReducePass& pass, const ReduceTarget& target);

}  // namespace linalgd::core::kernels
