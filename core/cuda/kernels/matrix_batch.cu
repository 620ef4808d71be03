// In the kernels that move or multiply, a thread owns one element of the result. In those that
// solve or reflect, a team of one thread or one warp owns a column of x and walks down it, so they
// are bound by the latency of the caches.
#include "core/cuda/kernels/indexer.cuh"
#include "core/cuda/kernels/launch.cuh"
#include "core/cuda/kernels/matrix_batch.h"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kWarp = 32;

struct Cell {
  int64_t matrix;
  int64_t row;
  int64_t column;
};

// A BatchShape that is quick to index.
struct Cells {
  explicit Cells(BatchShape shape)
      : size(shape.count * shape.rows * shape.columns), rows(shape.rows), columns(shape.columns) {}

  Grid grid() const { return {CeilDiv(size, kThreads), kThreads}; }

  __device__ Cell operator[](int64_t index) const {
    const int64_t column = Split(index, columns);
    const int64_t row = Split(index, rows);
    return {index, row, column};
  }

  int64_t size;
  Divisor rows;
  Divisor columns;
};

template <typename T>
__global__ void KeepTriangleKernel(T* x, Cells cells, bool lower, bool unit_diagonal) {
  const int64_t index = FirstIndex();
  if (index >= cells.size) return;
  const Cell cell = cells[index];
  if (lower ? cell.column > cell.row : cell.column < cell.row) x[index] = 0;
  if (unit_diagonal && cell.column == cell.row) x[index] = 1;
}

template <typename T>
__global__ void PermuteKernel(const int32_t* permutation, bool inverse, const T* in, T* out,
                              Cells cells) {
  const int64_t index = FirstIndex();
  if (index >= cells.size) return;
  const Cell cell = cells[index];
  const int64_t shift = permutation[cell.matrix * cells.rows.value + cell.row] - cell.row;
  const int64_t other = index + shift * cells.columns.value;
  out[inverse ? other : index] = in[inverse ? index : other];
}

template <typename T>
__global__ void MultiplyKernel(Matrices<const T> a, Matrices<const T> b, T* c, Cells cells,
                               int depth) {
  const int64_t index = FirstIndex();
  if (index >= cells.size) return;
  const Cell cell = cells[index];
  const T* const row = a.data + cell.matrix * a.batch + cell.row * a.row;
  const T* const column = b.data + cell.matrix * b.batch + cell.column * b.column;
  T sum = 0;
  for (int i = 0; i < depth; ++i) sum += row[i * a.column] * column[i * b.row];
  c[index] = sum;
}

template <int kTeam>
__device__ double TeamSum(double x) {
  for (int half = kTeam / 2; half > 0; half /= 2) x += __shfl_xor_sync(~0u, x, half);
  return x;
}

template <typename T, int kTeam>
__global__ void SubstituteKernel(Matrices<const T> triangle, bool lower, bool unit_diagonal,
                                 Matrices<T> x, BatchShape shape) {
  const int64_t team = FirstIndex() / kTeam;
  const int lane = threadIdx.x % kTeam;
  const int64_t matrix = team / shape.columns;
  if (matrix >= shape.count) return;
  T* const column = x.data + matrix * x.batch + team % shape.columns * x.column;
  const int n = shape.rows;
  for (int step = 0; step < n; ++step) {
    const int i = lower ? step : n - 1 - step;
    const T* const row = triangle.data + matrix * triangle.batch + i * triangle.row;
    const int end = lower ? i : n;
    T known = 0;
    for (int j = (lower ? 0 : i + 1) + lane; j < end; j += kTeam) {
      known += row[j * triangle.column] * column[j * x.row];
    }
    known = TeamSum<kTeam>(known);
    if (lane == 0) {
      const T rest = column[i * x.row] - known;
      column[i * x.row] = unit_diagonal ? rest : rest / row[i * triangle.column];
    }
    if constexpr (kTeam > 1) __syncwarp();
  }
}

template <typename T, int kTeam>
__global__ void ReflectKernel(Matrices<const T> reflectors, const T* tau, int64_t steps,
                              bool transpose, T* x, BatchShape shape) {
  const int64_t team = FirstIndex() / kTeam;
  const int lane = threadIdx.x % kTeam;
  const int64_t matrix = team / shape.columns;
  if (matrix >= shape.count) return;
  T* const column = x + matrix * shape.rows * shape.columns + team % shape.columns;
  for (int64_t step = 0; step < steps; ++step) {
    const int64_t j = transpose ? step : steps - 1 - step;
    const T* const v = reflectors.data + matrix * reflectors.batch + j * reflectors.column;
    double dot = 0;
    for (int64_t i = j + lane; i < shape.rows; i += kTeam) {
      dot += (i == j ? 1.0 : v[i * reflectors.row]) * column[i * shape.columns];
    }
    const T scale = tau[matrix * steps + j] * TeamSum<kTeam>(dot);
    for (int64_t i = j + lane; i < shape.rows; i += kTeam) {
      column[i * shape.columns] -= i == j ? scale : scale * v[i * reflectors.row];
    }
    if constexpr (kTeam > 1) __syncwarp();
  }
}

template <typename T>
__global__ void ListPointersKernel(T* first, int64_t stride, int64_t count, T** pointers) {
  const int64_t index = FirstIndex();
  if (index < count) pointers[index] = first + index * stride;
}

// A thread for each column will do where columns are short, or side by side and plentiful.
bool NeedsWarps(BatchShape x) {
  return x.rows > 16 && (x.columns < 8 || x.count * x.columns < 8192);
}

Grid TeamGrid(BatchShape x) {
  return {CeilDiv(x.count * x.columns * (NeedsWarps(x) ? kWarp : 1), kThreads), kThreads};
}

}  // namespace

template <typename T>
cudaError_t MatrixBatch<T>::KeepTriangle(cudaStream_t queue, T* x, BatchShape shape, bool lower,
                                         bool unit_diagonal) {
  const Cells cells(shape);
  return Launch<KeepTriangleKernel<T>>(cells.grid(), queue, x, cells, lower, unit_diagonal);
}

template <typename T>
cudaError_t MatrixBatch<T>::Permute(cudaStream_t queue, const int32_t* permutation, bool inverse,
                                    const T* in, T* out, BatchShape shape) {
  const Cells cells(shape);
  return Launch<PermuteKernel<T>>(cells.grid(), queue, permutation, inverse, in, out, cells);
}

template <typename T>
cudaError_t MatrixBatch<T>::Multiply(cudaStream_t queue, Matrices<const T> a, Matrices<const T> b,
                                     T* c, BatchShape shape, int depth) {
  const Cells cells(shape);
  return Launch<MultiplyKernel<T>>(cells.grid(), queue, a, b, c, cells, depth);
}

template <typename T>
cudaError_t MatrixBatch<T>::Substitute(cudaStream_t queue, Matrices<const T> triangle, bool lower,
                                       bool unit_diagonal, Matrices<T> x, BatchShape shape) {
  const Grid grid = TeamGrid(shape);
  if (NeedsWarps(shape)) {
    return Launch<SubstituteKernel<T, kWarp>>(grid, queue, triangle, lower, unit_diagonal, x,
                                              shape);
  }
  return Launch<SubstituteKernel<T, 1>>(grid, queue, triangle, lower, unit_diagonal, x, shape);
}

template <typename T>
cudaError_t MatrixBatch<T>::Reflect(cudaStream_t queue, Matrices<const T> reflectors, const T* tau,
                                    int64_t steps, bool transpose, T* x, BatchShape shape) {
  const Grid grid = TeamGrid(shape);
  if (NeedsWarps(shape)) {
    return Launch<ReflectKernel<T, kWarp>>(grid, queue, reflectors, tau, steps, transpose, x,
                                           shape);
  }
  return Launch<ReflectKernel<T, 1>>(grid, queue, reflectors, tau, steps, transpose, x, shape);
}

template <typename T>
cudaError_t MatrixBatch<T>::ListPointers(cudaStream_t queue, T* first, int64_t stride,
                                         int64_t count, T** pointers) {
  const Grid grid = {CeilDiv(count, kThreads), kThreads};
  return Launch<ListPointersKernel<T>>(grid, queue, first, stride, count, pointers);
}

template struct MatrixBatch<float>;
template struct MatrixBatch<double>;

}  // namespace linalgd::core::kernels
