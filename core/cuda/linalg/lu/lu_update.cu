// The product by which a panel of an LU updates the columns beside it. A block owns a square tile,
// and a thread 4 x 4 of its elements. The sums are so short that it is bound by the latency of one
// trip to memory. Unlike a call of cuBLAS, it can be launched early.
#include "core/cuda/linalg/lu/lu_panel.h"
#include "core/cuda/linalg/triangular/triangle_tiles.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kDepth = kWidestPanel;

template <typename T>
__global__ void __launch_bounds__(kTileThreads, 2)
    UpdateKernel(const LuBatch<T> batch, int top, int width, int end, int across, int down) {
  constexpr int kSide = Patch<T>::kSide;
  constexpr int kSpacing = Patch<T>::kSpacing;
  constexpr int kLoads = kTile * kDepth / kTileThreads;
  alignas(16) __shared__ T lower[kTile][kDepth + 2];
  __shared__ T upper[kDepth][kTile];
  const int n = batch.order;
  const int left = top + width + blockIdx.x % across * kTile;
  const int first = top + width + blockIdx.x / across % down * kTile;
  T* const a = batch.matrices + static_cast<int64_t>(blockIdx.x / across / down) * n * n;
  FollowPreviousKernel();

  T l[kLoads];
  T u[kLoads];
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const int at = threadIdx.x + i * kTileThreads;
    const int row = first + at / kDepth;
    const int column = left + at % kTile;
    l[i] = row < n && at % kDepth < width ? a[row * n + top + at % kDepth] : 0;
    u[i] = column < end && at / kTile < width ? a[(top + at / kTile) * n + column] : 0;
  }
  const int row = threadIdx.x / kSpacing;
  const int column = threadIdx.x % kSpacing;
  T* const corner = a + (first + row) * n + left + column;
  const auto inside = [&](int r, int c) {
    return first + row + r * kSpacing < n && left + column + c * kSpacing < end;
  };
  T own[kSide][kSide];
#pragma unroll
  for (int r = 0; r < kSide; ++r) {
#pragma unroll
    for (int c = 0; c < kSide; ++c)
      own[r][c] = inside(r, c) ? (corner + r * kSpacing * n)[c * kSpacing] : 0;
  }
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const int at = threadIdx.x + i * kTileThreads;
    lower[at / kDepth][at % kDepth] = l[i];
    upper[at / kTile][at % kTile] = u[i];
  }
  __syncthreads();

#pragma unroll 4
  for (int k = 0; k < kDepth; k += 2) {
#pragma unroll
    for (int r = 0; r < kSide; ++r) {
      const auto pair = *reinterpret_cast<const Pack<T, 2>*>(&lower[row + r * kSpacing][k]);
#pragma unroll
      for (int c = 0; c < kSide; ++c) {
        own[r][c] -= pair.values[0] * upper[k][column + c * kSpacing];
        own[r][c] -= pair.values[1] * upper[k + 1][column + c * kSpacing];
      }
    }
  }
#pragma unroll
  for (int r = 0; r < kSide; ++r) {
#pragma unroll
    for (int c = 0; c < kSide; ++c) {
      if (inside(r, c)) (corner + r * kSpacing * n)[c * kSpacing] = own[r][c];
    }
  }
}

}  // namespace

template <typename T>
cudaError_t LaunchPanelUpdate(cudaStream_t queue, const LuBatch<T>& batch, int top, int width,
                              int end) {
  const int across = CeilDiv(end - top - width, kTile);
  const int down = CeilDiv(batch.order - top - width, kTile);
  const Grid grid = {.blocks = batch.count * across * down, .threads = kTileThreads, .early = true};
  return Launch<UpdateKernel<T>>(grid, queue, batch, top, width, end, across, down);
}

template cudaError_t LaunchPanelUpdate(cudaStream_t, const LuBatch<float>&, int, int, int);
template cudaError_t LaunchPanelUpdate(cudaStream_t, const LuBatch<double>&, int, int, int);

}  // namespace linalgd::core::kernels
