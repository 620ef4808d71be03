// A thread owns one element of the result, or in a solve one column, which it walks down. Bound by
// memory, or by the latency of the caches.
#include <cuComplex.h>

#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;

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
  const int64_t threads = int64_t{gridDim.x} * kThreads;
  for (int64_t index = FirstIndex(); index < cells.size; index += threads) {
    const Cell cell = cells[index];
    if (lower ? cell.column > cell.row : cell.column < cell.row) x[index] = T{};
    if (unit_diagonal && cell.column == cell.row) x[index] = T{1};
  }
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

template <typename T>
__global__ void SubstituteKernel(Matrices<const T> triangle, bool lower, bool unit_diagonal,
                                 Matrices<T> x, BatchShape shape) {
  const int64_t matrix = FirstIndex() / shape.columns;
  if (matrix >= shape.count) return;
  T* const column = x.data + matrix * x.batch + FirstIndex() % shape.columns * x.column;
  const int n = shape.rows;
  for (int step = 0; step < n; ++step) {
    const int i = lower ? step : n - 1 - step;
    const T* const row = triangle.data + matrix * triangle.batch + i * triangle.row;
    T rest = column[i * x.row];
    for (int j = lower ? 0 : i + 1; j < (lower ? i : n); ++j) {
      rest -= row[j * triangle.column] * column[j * x.row];
    }
    column[i * x.row] = unit_diagonal ? rest : rest / row[i * triangle.column];
  }
}

template <typename T>
__global__ void ListPointersKernel(T* first, int64_t stride, int64_t count, T** pointers) {
  const int64_t index = FirstIndex();
  if (index < count) pointers[index] = first + index * stride;
}

}  // namespace

template <typename T>
cudaError_t MatrixBatch<T>::KeepTriangle(cudaStream_t queue, T* x, BatchShape shape, bool lower,
                                         bool unit_diagonal) {
  const Cells cells(shape);
  // A thread has so little to do for a cell that starting it would take longer.
  const Grid grid = {CeilDiv(cells.size, 8 * kThreads), kThreads};
  return Launch<KeepTriangleKernel<T>>(grid, queue, x, cells, lower, unit_diagonal);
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
  const Grid grid = {CeilDiv(shape.count * shape.columns, kThreads), kThreads};
  return Launch<SubstituteKernel<T>>(grid, queue, triangle, lower, unit_diagonal, x, shape);
}

template <typename T>
cudaError_t MatrixBatch<T>::ListPointers(cudaStream_t queue, T* first, int64_t stride,
                                         int64_t count, T** pointers) {
  const Grid grid = {CeilDiv(count, kThreads), kThreads};
  return Launch<ListPointersKernel<T>>(grid, queue, first, stride, count, pointers);
}

template struct MatrixBatch<float>;
template struct MatrixBatch<double>;
template cudaError_t MatrixBatch<cuComplex>::KeepTriangle(cudaStream_t, cuComplex*, BatchShape,
                                                          bool, bool);
template cudaError_t MatrixBatch<cuDoubleComplex>::KeepTriangle(cudaStream_t, cuDoubleComplex*,
                                                                BatchShape, bool, bool);
template cudaError_t MatrixBatch<cuComplex>::ListPointers(cudaStream_t, cuComplex*, int64_t,
                                                          int64_t, cuComplex**);
template cudaError_t MatrixBatch<cuDoubleComplex>::ListPointers(cudaStream_t, cuDoubleComplex*,
                                                                int64_t, int64_t,
                                                                cuDoubleComplex**);
template cudaError_t MatrixBatch<uint64_t>::Multiply(cudaStream_t, Matrices<const uint64_t>,
                                                     Matrices<const uint64_t>, uint64_t*,
                                                     BatchShape, int);

}  // namespace linalgd::core::kernels
