// The steps of a blocked QR of column-major matrices, in f32 and f64, that are not cuBLAS's.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/cuda/runtime/matrices.h"
#include "core/cuda/runtime/wait_limit.h"

namespace linalgd::core::kernels {

inline constexpr int kQrPanelWidth = 32;

// The same columns of each matrix of a batch, from the diagonal down. Once they are factorized they
// hold R and the reflectors, as in LAPACK.
template <typename T>
struct QrPanel {
  __host__ __device__ T* Column(int64_t matrix, int column) const {
    return data + matrix * batch + column * pitch;
  }

  T* data = nullptr;
  int64_t batch = 0;  // The stride of the matrices.
  int64_t pitch = 0;  // That of the columns.
  int64_t count = 0;
  int64_t rows = 0;
  int width = 0;     // At most `rows`. Only HideTriangles and AddParts take over kQrPanelWidth.
  T* tau = nullptr;  // That of the first column.
  int64_t tau_batch = 0;
};

// Where the kernels run, and how they spread over the GPU.
struct QrLaunch {
  cudaStream_t queue = nullptr;
  WaitLimit limit;
  bool early = false;     // As in Grid.
  int cluster = 1;        // The most blocks that share a panel. A taller panel becomes a tree.
  int cluster_warps = 8;  // Of each such block, from 4 to 8, while there are blocks to spare.
  int update_blocks = 1;  // An update shares out its rows until it has about this many.
};

// panel.cu
template <typename T>
struct PanelFactorization {
  // The rows that the registers of one block hold.
  static constexpr int kBlockRows = 4096 / sizeof(T);

  // The most blocks that the current GPU gives a panel. Call it there before asking for a cluster.
  static int LargestCluster();

  // For at most `launch.cluster` times kBlockRows rows.
  static cudaError_t Factor(const QrLaunch& launch, const QrPanel<T>& panel);

  // Factorizes each kBlockRows rows by themselves, and replaces them by their reduced Q. Their R,
  // filled up with zeros to kQrPanelWidth rows, go one below the other into `stack`. Uses no `tau`.
  static cudaError_t FactorLeaves(const QrLaunch& launch, const QrPanel<T>& panel,
                                  const QrPanel<T>& stack);
};

// panel_tree.cu
template <typename T>
struct PanelTree {
  // The elements of `work` for this panel, or for any that is no larger.
  static int64_t WorkElements(const QrPanel<T>& panel);

  // As PanelFactorization::Factor, for any number of rows. No block waits for another.
  static cudaError_t Factor(const QrLaunch& launch, const QrPanel<T>& panel, T* work);
};

// panel_update.cu
template <typename T>
struct PanelUpdate {
  // The elements of `work` for up to this many columns.
  static int64_t WorkElements(const QrLaunch& launch, int64_t count, int64_t columns);

  // x = Q x or Q^T x, with the Q of a factorized panel. x has its rows, and any strides.
  static cudaError_t Apply(const QrLaunch& launch, const QrPanel<T>& panel, bool transpose,
                           Matrices<T> x, int64_t columns, T* work);

  // Of `products` [count, parts, width, columns], adds each matrix's parts into the first in a
  // fixed order, and multiplies the rows by the panel's `tau`.
  static cudaError_t AddParts(const QrLaunch& launch, const QrPanel<T>& panel, T* products,
                              int64_t parts, int64_t columns);

  // Moves R to `saved` [count, width, width] and puts the reflectors' ones and zeros in its place,
  // or with `hide` false moves it back.
  static cudaError_t HideTriangles(const QrLaunch& launch, const QrPanel<T>& panel, bool hide,
                                   T* saved);
};

}  // namespace linalgd::core::kernels
