// What follows a panel of an LU. A thread owns one column, of which it loads every row that moves
// before it stores any. Bound by the latency of two trips to memory.
#include "core/cuda/linalg/lu/lu_panel.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 64;

// Makes the moves of the rows below the square, and leaves the square's new rows in `square`.
template <typename T>
__device__ void Gather(const RowMoves& moves, int width, T* column, int pitch,
                       T (&square)[kWidestPanel]) {
  T displaced[kWidestPanel];
#pragma unroll
  for (int k = 0; k < kWidestPanel; ++k) {
    square[k] = k < width ? column[moves.sources[k] * pitch] : 0;
    displaced[k] = moves.refills[k] >= 0 ? column[moves.refills[k] * pitch] : 0;
  }
#pragma unroll
  for (int k = 0; k < kWidestPanel; ++k) {
    if (moves.refills[k] >= 0) column[moves.sources[k] * pitch] = displaced[k];
  }
}

// The last block of each matrix takes its permutation, with a thread for each move.
template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    RowMovesKernel(const LuBatch<T> batch, int top, int width, int end, int first, int last,
                   int blocks) {
  __shared__ RowMoves moves;
  alignas(16) __shared__ T lower[kWidestPanel][kWidestPanel + 4];  // By columns.
  const int64_t matrix = blockIdx.x / blocks;
  const int n = batch.order;
  const int left = first + blockIdx.x % blocks * kThreads;
  const int k = threadIdx.x % kWidestPanel;
  const bool refills = threadIdx.x >= kWidestPanel;
  const RowMoves& noted = batch.MovesOf(matrix, top);
  FollowPreviousKernel();
  const int from = refills ? noted.refills[k] : noted.sources[k];

  if (left >= last) {
    int32_t* const permutation = batch.permutations + matrix * n + top;
    const bool moved = k < width && from >= 0;
    const int32_t row = moved ? permutation[from] : 0;
    __syncthreads();
    if (moved) permutation[refills ? noted.sources[k] : k] = row;
    return;
  }

  T* const rows = batch.matrices + (matrix * n + top) * n;
  if (left < end && left + kThreads > top + width) {
#pragma unroll
    for (int pair = 0; pair < kWidestPanel; pair += 2) {
      const int i = pair + refills;
      lower[k][i] = k < i && i < width ? rows[i * n + top + k] : 0;
    }
  }
  (refills ? moves.refills : moves.sources)[k] = from;
  __syncthreads();
  const int column = left + threadIdx.x;
  if (column >= last || (column >= top && column < top + width)) return;
  T square[kWidestPanel];
  Gather(moves, width, rows + column, n, square);
  if (column > top && column < end) {
#pragma unroll
    for (int j = 0; j < kWidestPanel; ++j) {
#pragma unroll
      for (int i = j + 1; i < kWidestPanel; ++i) square[i] -= lower[j][i] * square[j];
    }
  }
#pragma unroll
  for (int i = 0; i < kWidestPanel; ++i) {
    if (i < width) rows[i * n + column] = square[i];
  }
}

static_assert(kMostPanels <= kThreads);

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    LateRowMovesKernel(const LuBatch<T> batch, int top, int end, int blocks) {
  __shared__ RowMoves moves[kMostPanels];
  const int64_t matrix = blockIdx.x / blocks;
  const int n = batch.order;
  if (const int at = top + threadIdx.x * kNarrowestPanel; at < end) {
    moves[threadIdx.x] = batch.MovesOf(matrix, at);
  }
  __syncthreads();
  int column = blockIdx.x % blocks * kThreads + threadIdx.x;
  if (column >= top) column += end - top;
  if (column >= n) return;
#pragma unroll 1
  for (int at = top; at < end;) {
    const RowMoves& own = moves[(at - top) / kNarrowestPanel];
    T* const rows = batch.matrices + (matrix * n + at) * n + column;
    T square[kWidestPanel];
    Gather(own, own.width, rows, n, square);
#pragma unroll
    for (int i = 0; i < kWidestPanel; ++i) {
      if (i < own.width) rows[i * n] = square[i];
    }
    at += max(own.width, kNarrowestPanel);
  }
}

__global__ void IdentityKernel(int32_t* permutations, int64_t size, int order) {
  const int64_t index = FirstIndex();
  if (index < size) permutations[index] = index % order;
}

}  // namespace

template <typename T>
cudaError_t LaunchRowMoves(cudaStream_t queue, const LuBatch<T>& batch, int top, int width, int end,
                           int first, int last) {
  const int blocks = CeilDiv(last - first, kThreads) + 1;
  const Grid grid = {.blocks = batch.count * blocks, .threads = kThreads, .early = true};
  return Launch<RowMovesKernel<T>>(grid, queue, batch, top, width, end, first, last, blocks);
}

template <typename T>
cudaError_t LaunchLateRowMoves(cudaStream_t queue, const LuBatch<T>& batch, int top, int end) {
  const int blocks = CeilDiv(batch.order - (end - top), kThreads);
  return Launch<LateRowMovesKernel<T>>({batch.count * blocks, kThreads}, queue, batch, top, end,
                                       blocks);
}

cudaError_t LaunchIdentityPermutations(cudaStream_t queue, int32_t* permutations, int64_t count,
                                       int order) {
  return Launch<IdentityKernel>({CeilDiv(count * order, kThreads), kThreads}, queue, permutations,
                                count * order, order);
}

template cudaError_t LaunchLateRowMoves(cudaStream_t, const LuBatch<float>&, int, int);
template cudaError_t LaunchLateRowMoves(cudaStream_t, const LuBatch<double>&, int, int);
template cudaError_t LaunchRowMoves(cudaStream_t, const LuBatch<float>&, int, int, int, int, int);
template cudaError_t LaunchRowMoves(cudaStream_t, const LuBatch<double>&, int, int, int, int, int);

}  // namespace linalgd::core::kernels
