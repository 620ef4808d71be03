// Transposing copy. A block owns a square tile, which passes through shared memory so that both its
// loads and its stores are coalesced. Bound by memory.
#include "core/cuda/ops/transpose.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kTile = 32;
constexpr int kWarps = 4;

template <typename Word>
__global__ void __launch_bounds__(kWarps* kTile)
    TransposeKernel(const __grid_constant__ TransposePlan plan, Divisor tiles_down,
                    Divisor tiles_across) {
  __shared__ Word tile[kTile][kTile + 1];
  int64_t matrix = blockIdx.x;
  const int64_t left = Split(matrix, tiles_across) * kTile;
  const int64_t top = Split(matrix, tiles_down) * kTile;
  const auto at = Locate<2>(plan.matrices, matrix);
  const int lane = threadIdx.x % kTile;
  const int warp = threadIdx.x / kTile;

  const std::byte* const in = plan.in + at.of[1] + (top + lane) * sizeof(Word);
  Word words[kTile / kWarps] = {};
#pragma unroll
  for (int i = 0; i < kTile / kWarps; ++i) {
    const int64_t column = left + warp + i * kWarps;
    if (top + lane < plan.rows && column < plan.columns) {
      words[i] = *reinterpret_cast<const Word*>(in + column * plan.in_pitch);
    }
  }
#pragma unroll
  for (int i = 0; i < kTile / kWarps; ++i) tile[lane][warp + i * kWarps] = words[i];
  __syncthreads();
  std::byte* const out = plan.out + at.of[0] + (left + lane) * sizeof(Word);
#pragma unroll
  for (int i = 0; i < kTile / kWarps; ++i) {
    const int row = warp + i * kWarps;
    if (top + row < plan.rows && left + lane < plan.columns) {
      *reinterpret_cast<Word*>(out + (top + row) * plan.out_pitch) = tile[row][lane];
    }
  }
}

template <typename Word>
cudaError_t LaunchFor(cudaStream_t queue, const TransposePlan& plan) {
  const Divisor down(CeilDiv(plan.rows, kTile));
  const Divisor across(CeilDiv(plan.columns, kTile));
  const Grid grid = {plan.count * down.value * across.value, kWarps * kTile};
  return Launch<TransposeKernel<Word>>(grid, queue, plan, down, across);
}

}  // namespace

cudaError_t LaunchTranspose(cudaStream_t queue, const TransposePlan& plan, int word_bytes) {
  if (word_bytes == 1) return LaunchFor<uint8_t>(queue, plan);
  if (word_bytes == 2) return LaunchFor<uint16_t>(queue, plan);
  if (word_bytes == 4) return LaunchFor<uint32_t>(queue, plan);
  return LaunchFor<uint64_t>(queue, plan);
}

}  // namespace linalgd::core::kernels
