// A group of lanes owns one right-hand side, and each lane one row of it. Bound by the latency of
// the steps, or with many sides by the caches.
#include "core/cuda/linalg/complex/tile_solve.h"
#include "core/cuda/linalg/element_parts.cuh"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;

template <typename T>
__global__ void __launch_bounds__(kThreads)
    TileSolveKernel(Matrices<const T> triangle, bool lower, bool unit_diagonal, Matrices<T> x,
                    BatchShape shape, int group) {
  const int n = shape.rows;
  const int row = threadIdx.x % group;
  const int64_t side = FirstIndex() / group;
  const int64_t matrix = side / shape.columns;
  // The other lanes only take part in the shuffles.
  const bool active = row < n && matrix < shape.count;
  const int64_t first = matrix * triangle.batch + row * triangle.row;
  const int64_t place = matrix * x.batch + row * x.row + side % shape.columns * x.column;
  const bool divides = active && !unit_diagonal;
  const ComplexDivisor<T> diagonal(divides ? triangle.data[first + row * triangle.column]
                                           : T{1, 0});
  T own = active ? x.data[place] : T{0, 0};
  for (int step = 0; step < n; ++step) {
    const int k = lower ? step : n - 1 - step;
    const bool later = active && (lower ? row > k : row < k);
    const T factor = later ? triangle.data[first + k * triangle.column] : T{0, 0};
    if (divides && row == k) own = diagonal.Divide(own);
    const T solved = {__shfl_sync(~0u, own.x, k, group), __shfl_sync(~0u, own.y, k, group)};
    const T product = Times(factor, solved);
    if (later) own = {own.x - product.x, own.y - product.y};
  }
  if (active) x.data[place] = own;
}

}  // namespace

template <typename T>
cudaError_t LaunchComplexTileSolve(cudaStream_t queue, Matrices<const T> triangle, bool lower,
                                   bool unit_diagonal, Matrices<T> x, BatchShape shape) {
  int group = 1;
  while (group < shape.rows) group *= 2;
  const Grid grid = {CeilDiv(shape.count * shape.columns * group, kThreads), kThreads};
  return Launch<TileSolveKernel<T>>(grid, queue, triangle, lower, unit_diagonal, x, shape, group);
}

template cudaError_t LaunchComplexTileSolve(cudaStream_t, Matrices<const cuComplex>, bool, bool,
                                            Matrices<cuComplex>, BatchShape);
template cudaError_t LaunchComplexTileSolve(cudaStream_t, Matrices<const cuDoubleComplex>, bool,
                                            bool, Matrices<cuDoubleComplex>, BatchShape);

}  // namespace linalgd::core::kernels
