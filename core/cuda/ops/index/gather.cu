// A thread owns one index, or a few words a block apart. Bound by memory, of which a scattered
// element wastes most of a sector.
#include "core/cuda/ops/index/gather.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kSteps = 4;

__global__ void AddOffsetsKernel(const __grid_constant__ OffsetsPlan plan) {
  if (FirstIndex() >= plan.count) return;
  const auto at = Locate<2>(plan.indexer, FirstIndex());
  int64_t index = plan.indices[at.of[1]];
  if (index < 0 && plan.is_signed) index += plan.extent;
  if (index >= 0 && index < plan.extent) {
    plan.offsets[at.of[0]] += index * plan.stride;
  } else {
    atomicMax(reinterpret_cast<long long*>(plan.fault), plan.count - at.of[0]);
  }
}

template <typename Word>
__global__ void __launch_bounds__(kThreads) GatherKernel(const __grid_constant__ GatherPlan plan) {
  Word words[kSteps];
  Word* targets[kSteps] = {};
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    int64_t row = FirstIndex(kSteps) + step * kThreads;
    const int64_t word = Split(row, plan.row_words);
    if (row >= plan.count) break;
    const bool scatters = plan.order != nullptr;
    if (scatters) {
      if (row + 1 < plan.count &&
          plan.offsets[plan.order[row]] == plan.offsets[plan.order[row + 1]])
        continue;
      row = plan.order[row];
    }
    const auto at = Locate<2>(plan.indexer, word);
    auto* const in_rows =
        reinterpret_cast<Word*>(plan.rows + at.of[0]) + row * plan.row_words.value;
    auto* const in_block =
        reinterpret_cast<Word*>(plan.block + plan.offsets[row] * plan.element_bytes + at.of[1]);
    words[step] = *(scatters ? in_rows : in_block);
    targets[step] = scatters ? in_block : in_rows;
  }
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (targets[step] != nullptr) *targets[step] = words[step];
  }
}

}  // namespace

cudaError_t LaunchAddOffsets(cudaStream_t queue, const OffsetsPlan& plan) {
  return Launch<AddOffsetsKernel>({CeilDiv(plan.count, kThreads), kThreads}, queue, plan);
}

cudaError_t LaunchGather(cudaStream_t queue, const GatherPlan& plan, int word_bytes) {
  const Grid grid = {CeilDiv(plan.count * plan.row_words.value, kThreads * kSteps), kThreads};
  if (word_bytes == 1) return Launch<GatherKernel<uint8_t>>(grid, queue, plan);
  if (word_bytes == 2) return Launch<GatherKernel<uint16_t>>(grid, queue, plan);
  if (word_bytes == 4) return Launch<GatherKernel<uint32_t>>(grid, queue, plan);
  return Launch<GatherKernel<uint64_t>>(grid, queue, plan);
}

}  // namespace linalgd::core::kernels
