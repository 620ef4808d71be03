// The loop that scal, map and copy share. A thread owns a few packs or elements, a block apart, and
// loads them all before it stores any. Bound by memory.
#pragma once

#include "core/cuda/ops/elementwise.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels {

inline constexpr int kElementwiseThreads = 256;

// Enough for each thread to have at least 16 bytes of f32 in flight.
template <int kPack>
inline constexpr int kStepsPerThread = kPack == 1 ? 4 : 1;

template <typename T, int kPack>
__device__ Pack<T, kPack> LoadPack(const std::byte* address, bool repeats) {
  if (kPack > 1 && repeats) {
    Pack<T, kPack> pack;
    for (T& value : pack.values) value = *reinterpret_cast<const T*>(address);
    return pack;
  }
  return *reinterpret_cast<const Pack<T, kPack>*>(address);
}

// An Op has the types In and Out, the number kInputs, and a call that takes two of In. It gets the
// first input twice when the plan has no second.
template <typename Op, int kPack>
__global__ void __launch_bounds__(kElementwiseThreads)
    ElementwiseKernel(const __grid_constant__ ElementwisePlan plan, const Op op) {
  using In = Op::In;
  using Out = Op::Out;
  constexpr int kSteps = kStepsPerThread<kPack>;
  const int64_t first = FirstIndex(kSteps);
  const bool binary = Op::kInputs == 2 && plan.in[1] != nullptr;
  Pack<In, kPack> a[kSteps];
  Pack<In, kPack> b[kSteps];
  std::byte* out[kSteps];
  FollowPreviousKernel();
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const int64_t index = first + step * kElementwiseThreads;
    if (index >= plan.count) break;
    const auto at = Locate<Op::kInputs + 1>(plan.indexer, index);
    out[step] = plan.out + at.of[0];
    a[step] = LoadPack<In, kPack>(plan.in[0] + at.of[1], plan.repeats[0]);
    if (binary) b[step] = LoadPack<In, kPack>(plan.in[1] + at.of[Op::kInputs], plan.repeats[1]);
  }
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (first + step * kElementwiseThreads >= plan.count) break;
    if (!binary) b[step] = a[step];
    Pack<Out, kPack> result;
#pragma unroll
    for (int i = 0; i < kPack; ++i) result.values[i] = op(a[step].values[i], b[step].values[i]);
    *reinterpret_cast<Pack<Out, kPack>*>(out[step]) = result;
  }
}

template <typename Op>
cudaError_t LaunchElementwise(cudaStream_t queue, const ElementwisePlan& plan, const Op& op) {
  constexpr int kPack =
      ElementwisePlan::kPackBytes / std::max(sizeof(typename Op::In), sizeof(typename Op::Out));
  const int steps = plan.packed ? kStepsPerThread<kPack> : kStepsPerThread<1>;
  const Grid grid = {.blocks = CeilDiv(plan.count, kElementwiseThreads * steps),
                     .threads = kElementwiseThreads,
                     .early = plan.early};
  return plan.packed ? Launch<ElementwiseKernel<Op, kPack>>(grid, queue, plan, op)
                     : Launch<ElementwiseKernel<Op, 1>>(grid, queue, plan, op);
}

}  // namespace linalgd::core::kernels
