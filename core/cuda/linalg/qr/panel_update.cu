// Applies the reflectors V of one panel to columns x: the products V^T [V x] over parts of the
// rows, their sum, and x -= V y. In the first and the last a block owns 32 columns of one part. V^T
// V is found on the way, so a factorization keeps nothing for this. Bound by the latency of three
// launches, or for many rows by memory. Unlike calls of cuBLAS they can be launched early, and need
// no handle.
#include <algorithm>

#include "core/cuda/linalg/qr/panel_tiles.cuh"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"

namespace linalgd::core::kernels {
namespace qr {
namespace {

// The rows that a block adds to its products at a time.
constexpr int kProductRows = 64;

// How the blocks share the rows and the strips of columns.
struct Shares {
  // Parts are multiples of `stage` rows.
  Shares(const QrLaunch& launch, int64_t count, int64_t rows, int64_t all_strips, int stage)
      : strips(all_strips) {
    const int64_t wanted = std::max<int64_t>(launch.update_blocks / (count * all_strips), 1);
    part_rows = CeilDiv(rows, wanted * stage) * stage;
    parts = CeilDiv(rows, part_rows);
    grid = {count * all_strips * parts, kThreads, 1, launch.early};
  }

  // Neighbours read the same rows of V.
  __device__ int64_t strip() const { return blockIdx.x % strips; }
  __device__ int64_t part() const { return blockIdx.x / strips % parts; }
  __device__ int64_t matrix() const { return blockIdx.x / strips / parts; }

  unsigned strips;
  unsigned parts;
  int64_t part_rows;
  Grid grid;
};

template <typename T>
struct Update {
  __host__ __device__ int64_t pitch() const { return kWidth + columns; }

  __device__ Strip<T> StripOfX(int64_t matrix, int64_t left) const {
    return {x.data + matrix * x.batch + left * x.column,
            x.row,
            x.column,
            panel.rows,
            static_cast<int>(min(columns - left, int64_t{kWidth})),
            false};
  }
  __device__ T* ProductsOf(int64_t matrix, int64_t part) const {
    return products + (matrix * parts + part) * panel.width * pitch();
  }

  QrPanel<T> panel;
  Matrices<T> x;
  int64_t columns;
  T* products;  // [count, parts, panel.width, pitch()]
  int64_t parts;
};

// Each pair of warps takes a quarter of the rows. The first strip is V itself.
template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    ProductsKernel(const Update<T> update, const Shares shares) {
  constexpr int kDepth = kProductRows / kPairs;
  __shared__ alignas(16) union {
    Tile<T, kProductRows> tiles[2];
    Square<T> of_pairs[kPairs];
  } shared;
  const int64_t left = shares.strip() * kWidth;
  const auto v = Strip<T>::Of(update.panel, shares.matrix(), true);
  const Strip<T> x = left == 0 ? v : update.StripOfX(shares.matrix(), left - kWidth);
  const int64_t first = shares.part() * shares.part_rows;
  const int64_t end = min(first + shares.part_rows, v.rows);
  FollowPreviousKernel();

  TileShare<T, kProductRows> of_v;
  TileShare<T, kProductRows> of_x;
  of_v.Fetch(v, first);
  of_x.Fetch(x, first);
  Patch<T> sums;
  for (int64_t top = first; top < end; top += kProductRows) {
    of_v.Put(shared.tiles[0]);
    of_x.Put(shared.tiles[1]);
    __syncthreads();
    if (top + kProductRows < end) {
      of_v.Fetch(v, top + kProductRows);
      of_x.Fetch(x, top + kProductRows);
    }
    if (PatchLeft() < x.columns) {
      sums.template AddProduct<kDepth>(
          [&](int i, int k) { return shared.tiles[0][i][Pair() * kDepth + k]; },
          [&](int k, int j) { return shared.tiles[1][PatchLeft() + j][Pair() * kDepth + k]; });
    }
    __syncthreads();
  }

  sums.ForEach([&](int i, int j, T sum) { shared.of_pairs[Pair()][PatchLeft() + j][i] = sum; });
  __syncthreads();
  if (left + Lane() >= update.pitch()) return;
  T* const out = update.ProductsOf(shares.matrix(), shares.part()) + left + Lane();
#pragma unroll
  for (int own = 0; own < kPerWarp; ++own) {
    const int i = Warp() * kPerWarp + own;
    T sum = 0;
#pragma unroll
    for (const Square<T>& square : shared.of_pairs) sum += square[Lane()][i];
    if (i < v.columns) out[i * update.pitch()] = sum;
  }
}

// kSharers threads share the parts of an element.
template <typename T, int kSharers>
__global__ void __launch_bounds__(kThreads)
    AddKernel(const QrPanel<T> panel, T* products, int parts, int64_t columns, unsigned per_row) {
  constexpr int kElements = kThreads / kSharers;
  __shared__ T sums[kSharers][kElements];
  const int sharer = threadIdx.x / kElements;
  const int element = threadIdx.x % kElements;
  const int64_t column = int64_t{blockIdx.x % per_row} * kElements + element;
  const int row = blockIdx.x / per_row % panel.width;
  const int64_t matrix = blockIdx.x / per_row / panel.width;
  const int64_t size = panel.width * columns;
  T* const place = products + matrix * parts * size + row * columns + column;
  FollowPreviousKernel();
  const T tau = panel.tau[matrix * panel.tau_batch + row];
  T sum = 0;
#pragma unroll 8
  for (int part = sharer; part < (column < columns ? parts : 0); part += kSharers) {
    sum += place[part * size];
  }
  if constexpr (kSharers > 1) {
    sums[sharer][element] = sum;
    __syncthreads();
#pragma unroll
    for (int other = 1; other < kSharers; ++other) sum += sums[other][element];
  }
  if (sharer == 0 && column < columns) *place = tau * sum;
}

// Leaves -y in `weights`, for the strip of x at `left`.
template <typename T>
__device__ void FindWeights(const Update<T>& update, int64_t matrix, int64_t left, bool transpose,
                            Square<T>& system, Tile<T, kWidth>& weights) {
  const T* const products = update.ProductsOf(matrix, 0);
  const int width = update.panel.width;
  T y[kPerWarp];
#pragma unroll
  for (int i = 0; i < kPerWarp; ++i) {
    const int own = Warp() * kPerWarp + i;
    const bool inside = Lane() < width && left + own < update.columns;
    y[i] = inside ? products[Lane() * update.pitch() + kWidth + left + own] : 0;
    system[Lane()][own] = own < width ? products[own * update.pitch() + Lane()] : 0;
  }
  __syncthreads();
  if (left + Warp() * kPerWarp < update.columns) Substitute(system, width, transpose, y);
#pragma unroll
  for (int i = 0; i < kPerWarp; ++i) weights[Warp() * kPerWarp + i][Lane()] = -y[i];
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    SubtractKernel(const Update<T> update, const Shares shares, bool transpose) {
  __shared__ alignas(16) union {
    Square<T> system;
    Tile<T, kStageRows> stage;
  } shared;
  __shared__ alignas(16) Tile<T, kWidth> weights;
  const int64_t left = shares.strip() * kWidth;
  const auto v = Strip<T>::Of(update.panel, shares.matrix(), true);
  const Strip<T> x = update.StripOfX(shares.matrix(), left);
  const int64_t first = shares.part() * shares.part_rows;
  const int64_t end = min(first + shares.part_rows, v.rows);
  FollowPreviousKernel();

  FindWeights(update, shares.matrix(), left, transpose, shared.system, weights);
  for (int64_t top = first; top < end; top += kStageRows) {
    TileShare<T, kStageRows> of_v;
    of_v.Fetch(v, top);
    const Strip<T> own = x.From(top + Pair() * kWarp, PatchLeft());
    Patch<T> patch;
    patch.ForEach([&](int i, int j, T& element) { element = own.Has(i, j) ? own.At(i, j) : 0; });
    __syncthreads();
    of_v.Put(shared.stage);
    __syncthreads();
    if (!own.Has(0, 0)) continue;
    AddStageProduct(shared.stage, weights, patch);
    patch.ForEach([&](int i, int j, T element) {
      if (own.Has(i, j)) own.At(i, j) = element;
    });
  }
}

// A block owns a column.
template <typename T>
__global__ void HideKernel(const QrPanel<T> panel, bool hide, T* saved) {
  const int column = blockIdx.x % panel.width;
  T* const r = panel.Column(blockIdx.x / panel.width, column);
  saved += int64_t{blockIdx.x} * panel.width;
  for (int row = threadIdx.x; row <= column; row += blockDim.x) {
    if (hide) saved[row] = r[row];
    r[row] = hide ? T(row == column) : saved[row];
  }
}

template <typename T, int kSharers>
cudaError_t LaunchAdd(const QrLaunch& launch, const QrPanel<T>& panel, T* products, int parts,
                      int64_t columns) {
  const int64_t per_row = CeilDiv(columns, kThreads / kSharers);
  return Launch<AddKernel<T, kSharers>>(
      {panel.count * panel.width * per_row, kThreads, 1, launch.early}, launch.queue, panel,
      products, parts, columns, static_cast<unsigned>(per_row));
}

}  // namespace
}  // namespace qr

template <typename T>
int64_t PanelUpdate<T>::WorkElements(const QrLaunch& launch, int64_t count, int64_t columns) {
  const int64_t strips = count * (1 + CeilDiv(columns, qr::kWidth));
  return std::max<int64_t>(strips, launch.update_blocks) * qr::kWidth * qr::kWidth;
}

template <typename T>
cudaError_t PanelUpdate<T>::Apply(const QrLaunch& launch, const QrPanel<T>& panel, bool transpose,
                                  Matrices<T> x, int64_t columns, T* work) {
  const int64_t strips = CeilDiv(columns, qr::kWidth);
  const qr::Shares products(launch, panel.count, panel.rows, 1 + strips, qr::kProductRows);
  const qr::Shares results(launch, panel.count, panel.rows, strips, qr::kStageRows);
  const qr::Update<T> update = {panel, x, columns, work, products.parts};
  cudaError_t error = Launch<qr::ProductsKernel<T>>(products.grid, launch.queue, update, products);
  if (error == cudaSuccess) error = AddParts(launch, panel, work, update.parts, update.pitch());
  if (error != cudaSuccess) return error;
  return Launch<qr::SubtractKernel<T>>(results.grid, launch.queue, update, results, transpose);
}

template <typename T>
cudaError_t PanelUpdate<T>::AddParts(const QrLaunch& launch, const QrPanel<T>& panel, T* products,
                                     int64_t parts, int64_t columns) {
  return parts > qr::kWarps ? qr::LaunchAdd<T, qr::kWarps>(launch, panel, products, parts, columns)
                            : qr::LaunchAdd<T, 1>(launch, panel, products, parts, columns);
}

template <typename T>
cudaError_t PanelUpdate<T>::HideTriangles(const QrLaunch& launch, const QrPanel<T>& panel,
                                          bool hide, T* saved) {
  return Launch<qr::HideKernel<T>>({panel.count * panel.width, 2 * qr::kWarp}, launch.queue, panel,
                                   hide, saved);
}

template struct PanelUpdate<float>;
template struct PanelUpdate<double>;

}  // namespace linalgd::core::kernels
