// What the kernels on tiles of a triangle share: loading a tile, and substitution within one.
#pragma once

#include "core/cuda/linalg/triangular/triangle_tiles.h"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels {

inline constexpr int kWarp = 32;
inline constexpr int kTileThreads = 256;

template <typename T>
using SharedTile = T[kTile][kTile + 1];

template <typename T>
__device__ int PitchOf(const Matrices<T>& matrices) {
  return matrices.column == 1 ? matrices.row : matrices.column;
}

// A thread's 4 x 4 elements of a tile, kSpacing apart. Neighbouring threads take neighbours in
// memory, whichever way the matrix lies.
template <typename T>
struct Patch {
  static constexpr int kSide = 4;
  static constexpr int kSpacing = kTile / kSide;

  __device__ explicit Patch(bool by_rows)
      : row_major(by_rows),
        row(row_major ? threadIdx.x / kSpacing : threadIdx.x % kSpacing),
        column(row_major ? threadIdx.x % kSpacing : threadIdx.x / kSpacing) {}

  // The tile at (top, left) of a matrix whose lines are `pitch` apart, with zeros beyond `order`.
  __device__ void Load(const T* matrix, int pitch, int top, int left, int order) {
    const int line = (row_major ? top : left) + threadIdx.x / kSpacing;
    const int along = (row_major ? left : top) + threadIdx.x % kSpacing;
    const T* const first = matrix + (static_cast<int64_t>(line) * pitch + along);
    const auto load = [&](auto place) {
#pragma unroll
      for (int i = 0; i < kSide; ++i) {
        const T* const run = first + static_cast<int64_t>(i * kSpacing) * pitch;
        const int length = line + i * kSpacing < order ? order - along : 0;
#pragma unroll
        for (int j = 0; j < kSide; ++j)
          place(i, j, j * kSpacing < length ? __ldg(run + j * kSpacing) : 0);
      }
    };
    if (row_major) {
      load([&](int i, int j, T value) { values[i][j] = value; });
    } else {
      load([&](int i, int j, T value) { values[j][i] = value; });
    }
  }

  // Makes the diagonal tile that starts at `top` a true triangle, with ones beyond the order.
  __device__ void Trim(const Triangles<T>& triangle, int top) {
#pragma unroll
    for (int r = 0; r < kSide; ++r) {
#pragma unroll
      for (int c = 0; c < kSide; ++c) {
        const int i = row + r * kSpacing;
        const int j = column + c * kSpacing;
        if (triangle.lower ? j > i : j < i) values[r][c] = 0;
        if (i == j && (triangle.unit_diagonal || top + i >= triangle.order)) values[r][c] = 1;
      }
    }
  }

  __device__ void Store(SharedTile<T>& tile) const {
#pragma unroll
    for (int r = 0; r < kSide; ++r) {
#pragma unroll
      for (int c = 0; c < kSide; ++c)
        tile[row + r * kSpacing][column + c * kSpacing] = values[r][c];
    }
  }

  const bool row_major;
  const int row;
  const int column;
  T values[kSide][kSide];
};

// The two rows of a tile that a lane holds, `half` 0 being the one that is solved first.
__device__ inline int RowOfLane(int half, bool lower) {
  return (half * kWarp + threadIdx.x % kWarp) ^ (lower ? 0 : kTile - 1);
}

// x = tile^-1 x for a trimmed tile, by one warp. x[half] is row RowOfLane(half).
template <typename T, int kColumns>
__device__ void SubstituteInWarp(const SharedTile<T>& tile, bool lower, T (&x)[2][kColumns]) {
  const int lane = threadIdx.x % kWarp;
  const int rows[2] = {RowOfLane(0, lower), RowOfLane(1, lower)};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const T diagonal = tile[rows[half]][rows[half]];
    const T reciprocal = 1 / diagonal;
    const auto eliminate = [&](auto finish) {
#pragma unroll 2
      for (int step = 0; step < kWarp; ++step) {
        const int j = (half * kWarp + step) ^ (lower ? 0 : kTile - 1);
        const T near = tile[rows[half]][j];
        const T far = tile[rows[1]][j];
#pragma unroll
        for (int c = 0; c < kColumns; ++c) {
          const T known = __shfl_sync(~0u, finish(x[half][c]), step);
          if (lane > step) x[half][c] -= near * known;
          if (half == 0) x[1][c] -= far * known;
        }
      }
#pragma unroll
      for (T& value : x[half]) value = finish(value);
    };
    // Each step waits for the one before, so a division would cost more than all the rest.
    if (__all_sync(~0u, HasSafeReciprocal(diagonal))) {
      eliminate([&](T rest) { return rest * reciprocal; });
    } else {
      eliminate([&](T rest) { return rest / diagonal; });
    }
  }
}

}  // namespace linalgd::core::kernels
