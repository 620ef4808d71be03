// Triangular solves of f32 and f64 matrices, in square tiles.
#pragma once

#include <cstddef>

#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/runtime/wait_limit.h"

namespace linalgd::core::kernels {

inline constexpr int kTile = 64;

// One triangle of square matrices, whose rows or columns are contiguous.
template <typename T>
struct Triangles {
  Matrices<const T> matrices;
  int order = 0;
  bool lower = false;
  bool unit_diagonal = false;
};

// How a tile on the diagonal is solved with, which its condition decides.
enum class TileMethod : uint8_t { kInverse, kRefinedInverse, kSubstitution };

// The inverses of a triangle's diagonal tiles. They fill the same triangle of each matrix.
template <typename T>
struct TileInverses {
  Matrices<T> tiles;
  TileMethod* methods = nullptr;
};

// A triangle of one matrix. Without inverses its diagonal tiles are solved by substitution.
template <typename T>
struct Sweep {
  Triangles<T> triangle;
  TileInverses<T> inverses;
};

// Solves with one triangle, or with two in a row.
template <typename T>
struct Chain {
  Sweep<T> sweeps[2];
  int sweep_count = 1;
  WaitLimit limit;
};

// Writes the inverses of each sweep.
template <typename T>
cudaError_t LaunchInvertTiles(cudaStream_t queue, const Chain<T>& chain);

// A few right-hand sides, contiguous [order, columns].
template <typename T>
struct ChainSides {
  const T* b = nullptr;
  T* x = nullptr;  // May be `b`, if neither is permuted.
  int columns = 0;
  const int32_t* b_rows = nullptr;  // If set, equation i has row b_rows[i] of b.
  const int32_t* x_rows = nullptr;  // If set, unknown i goes to row x_rows[i] of x.
};

// The whole solve in one kernel. `work` has ChainWorkBytes.
template <typename T>
cudaError_t LaunchChainSolve(cudaStream_t queue, const Chain<T>& chain, const ChainSides<T>& sides,
                             std::byte* work, int largest_cluster);
template <typename T>
int64_t ChainWorkBytes(const Chain<T>& chain, int columns);

// x = triangle^-1 x, for any count and any number of columns. Meant for orders of a few tiles.
template <typename T>
cudaError_t LaunchStripSolve(cudaStream_t queue, const Triangles<T>& triangles, Matrices<T> x,
                             int64_t count, int64_t columns);

}  // namespace linalgd::core::kernels
