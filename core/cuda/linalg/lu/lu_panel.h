// The steps of a blocked LU of contiguous row-major matrices, in f32 and f64, that are not
// products.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/runtime/wait_limit.h"

namespace linalgd::core::kernels {

inline constexpr int kWidestPanel = 32;
inline constexpr int kNarrowestPanel = 16;
// In one block of columns.
inline constexpr int kMostPanels = 64;

// How a panel has moved rows, which count from its top. Row k comes from row sources[k]. If that is
// below the panel's square, it is refilled from row refills[k] of the square, which is else -1.
struct RowMoves {
  int width;
  int sources[kWidestPanel];
  int refills[kWidestPanel];
};

template <typename T>
struct LuBatch {
  T* matrices = nullptr;
  int64_t count = 0;
  int order = 0;
  int32_t* permutations = nullptr;
  RowMoves* moves = nullptr;  // [count, kMostPanels], zero at first.
  WaitLimit limit;

  __host__ __device__ RowMoves& MovesOf(int64_t matrix, int top) const {
    return moves[matrix * kMostPanels + top / kNarrowestPanel % kMostPanels];
  }
};

// The most blocks that the current GPU gives a panel. 0 where the kernel cannot run.
int LargestPanelCluster();

// The columns of the panel at (top, top) of a matrix. 0 if it does not fit into a cluster's
// registers.
int PanelWidth(int order, int top, int largest_cluster);

// Factorizes the PanelWidth columns from (top, top) down, moves their rows, and notes how.
template <typename T>
cudaError_t LaunchLuPanel(cudaStream_t queue, const LuBatch<T>& batch, int top,
                          int largest_cluster);

// Moves the rows of the permutation, and of the other columns from `first` to `last`, as the panel
// at `top` has. Also turns the panel's rows into U, from its right edge to column `end`.
template <typename T>
cudaError_t LaunchRowMoves(cudaStream_t queue, const LuBatch<T>& batch, int top, int width, int end,
                           int first, int last);

// Moves the rows of the columns outside the block from `top` to `end` as all its panels have.
template <typename T>
cudaError_t LaunchLateRowMoves(cudaStream_t queue, const LuBatch<T>& batch, int top, int end);

// Subtracts the panel's L times its U from the rows below it, up to column `end`.
template <typename T>
cudaError_t LaunchPanelUpdate(cudaStream_t queue, const LuBatch<T>& batch, int top, int width,
                              int end);

// Sets each permutation to the identity.
cudaError_t LaunchIdentityPermutations(cudaStream_t queue, int32_t* permutations, int64_t count,
                                       int order);

}  // namespace linalgd::core::kernels
