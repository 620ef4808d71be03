// Substitution for many right-hand sides or many matrices. A block owns a strip of a few columns of
// x, and passes the tiles of the triangle through shared memory. A warp owns some of the columns,
// and a lane two of their rows in each tile. Bound by shared memory.
#include "core/cuda/linalg/triangular/triangle_tiles.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

// The others only help to load, since each of these reads the whole tile.
constexpr int kSolvingWarps = 4;

template <typename T, int kColumns>
__global__ void __launch_bounds__(kTileThreads, 2)
    StripKernel(const Triangles<T> triangle, const Matrices<T> x, int64_t columns,
                unsigned strips) {
  __shared__ SharedTile<T> tile;
  __shared__ Pack<T, kColumns> solved[kSolvingWarps][kTile];
  const int64_t matrix = blockIdx.x / strips;
  const int warp = threadIdx.x / kWarp;
  const int64_t left =
      (static_cast<int64_t>(blockIdx.x % strips) * kSolvingWarps + warp) * kColumns;
  const bool solves = warp < kSolvingWarps && left < columns;
  const int tiles = (triangle.order + kTile - 1) / kTile;
  const int rows[2] = {RowOfLane(0, triangle.lower), RowOfLane(1, triangle.lower)};
  const auto top_at = [&](int at) { return (triangle.lower ? at : tiles - 1 - at) * kTile; };

  using Rows = T[2][kColumns];
  // Calls `visit(value, element)` for this lane's elements of x in a row of tiles.
  const auto pair_up = [&](Rows& values, int top, auto visit) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        if (!solves || top + rows[half] >= triangle.order || left + c >= columns) continue;
        visit(values[half][c], x.data[matrix * x.batch + (top + rows[half]) * x.row + left + c]);
      }
    }
  };
  const auto load = [](T& value, T& element) { value = element; };

  const Matrices<const T>& a = triangle.matrices;
  Patch<T> patch(a.column == 1);
  const auto fetch = [&](int step, int at) {
    patch.Load(a.data + matrix * a.batch, PitchOf(a), top_at(step), top_at(at), triangle.order);
  };
  fetch(0, 0);
  for (int step = 0; step < tiles; ++step) {
    Rows rest = {};
    pair_up(rest, top_at(step), load);
    for (int at = 0; at < step; ++at) {
      Rows known = {};
      pair_up(known, top_at(at), load);
      patch.Store(tile);
      fetch(step, at + 1);
      if (solves) {
#pragma unroll
        for (int i = 0; i < 2 * kColumns; ++i) {
          solved[warp][rows[i % 2]].values[i / 2] = known[i % 2][i / 2];
        }
      }
      __syncthreads();
      if (solves) {
        Rows sum = {};
#pragma unroll 8
        for (int j = 0; j < kTile; ++j) {
          const Pack<T, kColumns> unknowns = solved[warp][j];
#pragma unroll
          for (int i = 0; i < 2 * kColumns; ++i) {
            sum[i % 2][i / 2] += tile[rows[i % 2]][j] * unknowns.values[i / 2];
          }
        }
#pragma unroll
        for (int i = 0; i < 2 * kColumns; ++i) rest[i % 2][i / 2] -= sum[i % 2][i / 2];
      }
      __syncthreads();
    }
    patch.Trim(triangle, top_at(step));
    patch.Store(tile);
    if (step + 1 < tiles) fetch(step + 1, 0);
    __syncthreads();
    if (solves) SubstituteInWarp(tile, triangle.lower, rest);
    pair_up(rest, top_at(step), [](T& value, T& element) { element = value; });
    __syncthreads();
  }
}

template <typename T, int kColumns>
cudaError_t LaunchStrips(cudaStream_t queue, const Triangles<T>& triangles, Matrices<T> x,
                         int64_t count, int64_t columns) {
  const int64_t strips = CeilDiv(columns, kSolvingWarps * kColumns);
  return Launch<StripKernel<T, kColumns>>({count * strips, kTileThreads}, queue, triangles, x,
                                          columns, static_cast<unsigned>(strips));
}

}  // namespace

template <typename T>
cudaError_t LaunchStripSolve(cudaStream_t queue, const Triangles<T>& triangles, Matrices<T> x,
                             int64_t count, int64_t columns) {
  // Wide strips read the triangle less often, but only narrow ones spread a small job over the GPU.
  if (columns > 8 && count * columns > 2048) {
    return LaunchStrips<T, 4>(queue, triangles, x, count, columns);
  }
  return LaunchStrips<T, 2>(queue, triangles, x, count, columns);
}

template cudaError_t LaunchStripSolve(cudaStream_t, const Triangles<float>&, Matrices<float>,
                                      int64_t, int64_t);
template cudaError_t LaunchStripSolve(cudaStream_t, const Triangles<double>&, Matrices<double>,
                                      int64_t, int64_t);

}  // namespace linalgd::core::kernels
