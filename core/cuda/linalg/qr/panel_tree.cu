// QR of a panel that is too tall for the registers. Its leaves are factorized by themselves, then
// the stack of their triangles, and so on. That gives an explicit Q, from which come the reflectors
// V that Householder's method would have found: Q - S = V U, with signs S that keep each pivot at
// least 1 in size. That LU is stable without exchanges, whatever the panel's condition.
//
// A block owns the top square of a matrix for the LU, which is bound by latency, and 128 rows for
// the products down the tree, which are bound by memory.
#include "core/cuda/batched/reciprocals.cuh"
#include "core/cuda/linalg/qr/panel_tiles.cuh"
#include "core/cuda/runtime/indexer.h"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"

namespace linalgd::core::kernels {
namespace qr {
namespace {

// The first level is the panel, each next one its stack, and the last holds R alone.
template <typename T>
struct Tree {
  // Enough for 2^41 rows.
  static constexpr int kMostLevels = 10;

  QrPanel<T> levels[kMostLevels];
  int last = 0;
};

template <typename T>
QrPanel<T> StackOf(const QrPanel<T>& panel, T* place) {
  const int64_t rows = CeilDiv(panel.rows, PanelFactorization<T>::kBlockRows) * kWidth;
  return {place, rows * panel.width, rows, panel.count, rows, panel.width};
}

// Here a lane owns a column of a square.
__device__ int SquareRow(int i) { return Warp() * kPerWarp + i; }

template <typename T>
__device__ void LoadTop(const QrPanel<T>& level, int64_t matrix, T (&rows)[kPerWarp]) {
#pragma unroll
  for (int i = 0; i < kPerWarp; ++i) {
    const bool inside = SquareRow(i) < level.width && Lane() < level.width;
    rows[i] = inside ? level.Column(matrix, Lane())[SquareRow(i)] : 0;
  }
}

// The top square of the whole Q is the product of those of the levels.
template <typename T>
__device__ void TopOfQ(const Tree<T>& tree, int64_t matrix, T (&q)[kPerWarp]) {
  __shared__ Square<T> right;
  LoadTop(tree.levels[0], matrix, q);
  for (int level = 1; level < tree.last; ++level) {
    T rows[kPerWarp];
    LoadTop(tree.levels[level], matrix, rows);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kPerWarp; ++i) {
      right[Lane()][SquareRow(i)] = rows[i];
      rows[i] = q[i];
      q[i] = 0;
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < kWidth; ++k) {
#pragma unroll
      for (int i = 0; i < kPerWarp; ++i) {
        q[i] = fma(__shfl_sync(~0u, rows[i], k), right[Lane()][k], q[i]);
      }
    }
  }
}

// Finishes the panel's top square and `tau`, and leaves the inverse of U in the last level.
template <typename T>
__global__ void __launch_bounds__(kThreads) TopKernel(const __grid_constant__ Tree<T> tree) {
  __shared__ T pivot_rows[2][kWidth];
  const int64_t matrix = blockIdx.x;
  const QrPanel<T>& panel = tree.levels[0];
  FollowPreviousKernel();
  T r[kPerWarp];
  T q[kPerWarp];
  T inverse[kPerWarp];
  LoadTop(tree.levels[tree.last], matrix, r);
  TopOfQ(tree, matrix, q);
#pragma unroll
  for (int i = 0; i < kPerWarp; ++i) inverse[i] = SquareRow(i) == Lane();

  // The operations on columns that turn Q - S into V turn the identity into the inverse of U.
  T tau = 0;
  for (int k = 0; k < panel.width; ++k) {
    T* const pivot_row = pivot_rows[k % 2];
#pragma unroll
    for (int i = 0; i < kPerWarp; ++i) {
      if (SquareRow(i) == k) pivot_row[Lane()] = q[i];
    }
    __syncthreads();
    const T sign = -copysign(T(1), pivot_row[k]);
    const T pivot = pivot_row[k] - sign;
    const T reciprocal = Reciprocal(pivot);
    const T above = Lane() > k ? pivot_row[Lane()] : 0;
    const auto eliminate = [&](T& element) {
      const T multiplier = Quotient(__shfl_sync(~0u, element, k), pivot, reciprocal);
      element = Lane() == k ? multiplier : fma(-multiplier, above, element);
    };
    if (Lane() == k) tau = fabs(pivot);
#pragma unroll
    for (int i = 0; i < kPerWarp; ++i) {
      eliminate(q[i]);
      eliminate(inverse[i]);
      if (SquareRow(i) == k) r[i] *= sign;
    }
  }

  if (Lane() >= panel.width) return;
  if (Warp() == 0) panel.tau[matrix * panel.tau_batch + Lane()] = tau;
#pragma unroll
  for (int i = 0; i < kPerWarp; ++i) {
    if (SquareRow(i) >= panel.width) break;
    panel.Column(matrix, Lane())[SquareRow(i)] = SquareRow(i) > Lane() ? q[i] : r[i];
    tree.levels[tree.last].Column(matrix, Lane())[SquareRow(i)] = inverse[i];
  }
}

// Multiplies each leaf of `level`, from row `first` on, by its square of `stack`.
template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    DescendKernel(const QrPanel<T> level, const QrPanel<T> stack, int first, unsigned stages) {
  __shared__ alignas(16) Tile<T, kStageRows> stage;
  __shared__ alignas(16) Tile<T, kWidth> square;
  const int64_t matrix = blockIdx.x / stages;
  const int64_t top = int64_t{blockIdx.x % stages} * kStageRows;
  const auto q = Strip<T>::Of(level, matrix, false);
  FollowPreviousKernel();
  TileShare<T, kStageRows> rows;
  TileShare<T, kWidth> factor;
  rows.Fetch(q, top);
  factor.Fetch(Strip<T>::Of(stack, matrix, false),
               top / PanelFactorization<T>::kBlockRows * kWidth);
  rows.Put(stage);
  factor.Put(square);
  __syncthreads();
  Patch<T> product;
  AddStageProduct(stage, square, product);
  const int64_t own_top = top + Pair() * kWarp;
  const Strip<T> own = q.From(own_top, PatchLeft());
  product.ForEach([&](int i, int j, T element) {
    if (own_top + i >= first && own.Has(i, j)) own.At(i, j) = element;
  });
}

}  // namespace
}  // namespace qr

template <typename T>
int64_t PanelTree<T>::WorkElements(const QrPanel<T>& panel) {
  int64_t elements = 0;
  QrPanel<T> level = panel;
  do {
    level = qr::StackOf<T>(level, nullptr);
    elements += level.count * level.batch;
  } while (level.rows > qr::kWidth);
  return elements;
}

template <typename T>
cudaError_t PanelTree<T>::Factor(const QrLaunch& launch, const QrPanel<T>& panel, T* work) {
  qr::Tree<T> tree = {{panel}};
  QrPanel<T>* const levels = tree.levels;
  cudaError_t error = cudaSuccess;
  do {
    const QrPanel<T> stack = qr::StackOf(levels[tree.last], work);
    work += stack.count * stack.batch;
    error = PanelFactorization<T>::FactorLeaves(launch, levels[tree.last], stack);
    if (error != cudaSuccess) return error;
    levels[++tree.last] = stack;
  } while (levels[tree.last].rows > qr::kWidth);
  error =
      Launch<qr::TopKernel<T>>({panel.count, qr::kThreads, 1, launch.early}, launch.queue, tree);
  for (int level = tree.last - 1; level >= 0 && error == cudaSuccess; --level) {
    const int64_t stages = CeilDiv(levels[level].rows, qr::kStageRows);
    error = Launch<qr::DescendKernel<T>>(
        {panel.count * stages, qr::kThreads, 1, launch.early}, launch.queue, levels[level],
        levels[level + 1], level == 0 ? panel.width : 0, static_cast<unsigned>(stages));
  }
  return error;
}

template struct PanelTree<float>;
template struct PanelTree<double>;

}  // namespace linalgd::core::kernels
