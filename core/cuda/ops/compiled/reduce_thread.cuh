// What a thread of a reduction owns, for reduce.cu, fold.cuh and fused.cuh.
#pragma once

#include "core/cuda/ops/plans.h"

namespace linalgd::core::kernels {

struct ReduceThread {
  // `pass` has the `lanes`, `splits` and `lanes_adjacent` of a ReducePass.
  template <typename Pass>
  __device__ __forceinline__ explicit ReduceThread(const Pass& pass) : lanes(pass.lanes) {
    // The lanes are a power of two. A division takes as long as a short row does.
    const unsigned outputs_here = ReducePass::kThreads >> (__ffs(lanes) - 1);
    const unsigned side_by_side = pass.lanes_adjacent ? lanes : outputs_here;
    const unsigned across = threadIdx.x & (side_by_side - 1);
    const unsigned down = threadIdx.x >> (__ffs(side_by_side) - 1);
    lane = pass.lanes_adjacent ? across : down;
    unsigned tile = blockIdx.x;
    split = 0;
    if (pass.splits > 1) {
      const unsigned tiles = gridDim.x / pass.splits;
      split = tile / tiles;
      tile %= tiles;
    }
    output = static_cast<int64_t>(tile) * outputs_here + (pass.lanes_adjacent ? down : across);
    first = split * pass.lanes + lane;
    step = pass.splits * pass.lanes;
    spacing = pass.lanes_adjacent ? 1 : outputs_here;
  }

  // The fixed tree through which the lanes of an output merge into lane 0, for all threads of the
  // block. `offer(slot)` puts this thread's state into shared memory, and `take(slot)` merges one
  // from there into it. There is a slot for each thread.
  template <typename Offer, typename Take>
  __device__ __forceinline__ void MergeLanes(const Offer& offer, const Take& take) const {
    for (int half = lanes / 2; half > 0; half /= 2) {
      if (lane >= half && lane < 2 * half) offer(threadIdx.x);
      __syncthreads();
      if (lane < half) take(threadIdx.x + half * spacing);
    }
  }

  int lanes;
  unsigned split;
  int lane;
  int64_t output;  // May be beyond the last.
  // It folds the elements or packs `first`, first + step and so on.
  int64_t first;
  int64_t step;
  int spacing;  // From this thread to that of the next lane.
};

}  // namespace linalgd::core::kernels
