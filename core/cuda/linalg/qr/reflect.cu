// Applies reflectors one after another. A block owns a column of x and keeps it in registers, or a
// thread or a warp owns one and walks down it. Bound by the latency of one sum for each reflector.
#include "core/cuda/linalg/qr/reflect.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kWarp = 32;
constexpr int kTeamThreads = 256;
constexpr int kMostThreads = 512;
constexpr int kStepsAhead = 4;

template <int kTeam, typename T>
__device__ T TeamSum(T x) {
  for (int half = kTeam / 2; half > 0; half /= 2) x += __shfl_xor_sync(~0u, x, half);
  return x;
}

template <typename T, int kTeam>
__global__ void ReflectInMemoryKernel(Reflectors<T> q, bool transpose, T* x, BatchShape shape) {
  const int64_t team = FirstIndex() / kTeam;
  const int lane = threadIdx.x % kTeam;
  const int64_t matrix = team / shape.columns;
  if (matrix >= shape.count) return;
  T* const column = x + matrix * shape.rows * shape.columns + team % shape.columns;
  for (int64_t step = 0; step < q.steps; ++step) {
    const int64_t j = transpose ? step : q.steps - 1 - step;
    const T* const v = q.vectors.data + matrix * q.vectors.batch + j * q.vectors.column;
    double dot = 0;
    for (int64_t i = j + lane; i < shape.rows; i += kTeam) {
      dot += (i == j ? 1.0 : v[i * q.vectors.row]) * column[i * shape.columns];
    }
    const T scale = q.tau[matrix * q.steps + j] * TeamSum<kTeam>(dot);
    for (int64_t i = j + lane; i < shape.rows; i += kTeam) {
      column[i * shape.columns] -= i == j ? scale : scale * v[i * q.vectors.row];
    }
    if constexpr (kTeam > 1) __syncwarp();
  }
}

// For column-major reflectors.
template <typename T, int kRows>
__global__ void __launch_bounds__(kMostThreads, 1)
    ReflectOnChipKernel(Reflectors<T> q, bool transpose, T* x, BatchShape shape) {
  constexpr int kMostWarps = kMostThreads / kWarp;
  __shared__ Pack<T, 2> dots[2][kMostWarps / 2];
  const int64_t matrix = blockIdx.x / shape.columns;
  const int first = threadIdx.x / kWarp * kWarp * kRows + threadIdx.x % kWarp;
  const int length = shape.rows - first;
  T* const column = x + (matrix * shape.rows + first) * shape.columns + blockIdx.x % shape.columns;
  if (threadIdx.x < kMostWarps) dots[threadIdx.x % 2][threadIdx.x / 2] = {};
  __syncthreads();

  T own[kRows];
#pragma unroll
  for (int r = 0; r < kRows; ++r)
    own[r] = r * kWarp < length ? column[r * kWarp * shape.columns] : 0;

  // These follow the reflector that is fetched next, one step ahead of the one that is applied.
  const int steps = q.steps;
  const int direction = transpose ? 1 : -1;
  const int stride = direction * q.vectors.column;
  int head = (transpose ? 0 : steps - 1) - first;
  const T* vector =
      q.vectors.data + matrix * q.vectors.batch + (head + first) * q.vectors.column + first;
  const T* tau = q.tau + matrix * steps + head + first;
  T v[kRows] = {};
  T scale = 0;
#pragma unroll 1
  for (int left = steps; left >= 0; --left, head += direction, vector += stride, tau += direction) {
    const T next_scale = left > 0 ? *tau : 0;
    const int end = left > 0 ? length : 0;
    T next[kRows];
    T sums[2] = {};
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      next[r] = r * kWarp > head && r * kWarp < end ? vector[r * kWarp] : r * kWarp == head;
      sums[r % 2] += v[r] * own[r];
    }
    // The lanes of a warp spread over its rows.
    if (const int at = threadIdx.x % kWarp * (kRows - 1);
        left > kStepsAhead && at > head && at < length) {
      PrefetchToL2(vector + kStepsAhead * stride + at);
    }
    T dot = TeamSum<kWarp>(sums[0] + sums[1]);
    if (blockDim.x > kWarp) {
      const int warp = threadIdx.x / kWarp;
      if (threadIdx.x % kWarp == 0) dots[left % 2][warp / 2].values[warp % 2] = dot;
      __syncthreads();
      sums[0] = sums[1] = 0;
#pragma unroll
      for (const Pack<T, 2> pair : dots[left % 2]) {
        sums[0] += pair.values[0];
        sums[1] += pair.values[1];
      }
      dot = sums[0] + sums[1];
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      own[r] -= scale * dot * v[r];
      v[r] = next[r];
    }
    scale = next_scale;
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    if (r * kWarp < length) column[r * kWarp * shape.columns] = own[r];
  }
}

template <typename T, int kRows>
cudaError_t LaunchOnChip(cudaStream_t queue, const Reflectors<T>& q, bool transpose, T* x,
                         BatchShape shape) {
  const int threads = CeilDiv(shape.rows, kWarp * kRows) * kWarp;
  return Launch<ReflectOnChipKernel<T, kRows>>({shape.count * shape.columns, threads}, queue, q,
                                               transpose, x, shape);
}

template <typename T, int kTeam>
cudaError_t LaunchInMemory(cudaStream_t queue, const Reflectors<T>& q, bool transpose, T* x,
                           BatchShape shape) {
  const Grid grid = {CeilDiv(shape.count * shape.columns * kTeam, kTeamThreads), kTeamThreads};
  return Launch<ReflectInMemoryKernel<T, kTeam>>(grid, queue, q, transpose, x, shape);
}

}  // namespace

template <typename T>
cudaError_t LaunchReflect(cudaStream_t queue, const Reflectors<T>& q, bool transpose, T* x,
                          BatchShape shape) {
  // A thread for each column will do where columns are short, or side by side and plentiful.
  const bool plentiful = shape.columns >= 8 && shape.count * shape.columns >= 1 << 16;
  if (shape.rows <= 16 || (shape.rows <= 64 && plentiful) ||
      shape.count * shape.columns > INT32_MAX) {
    return LaunchInMemory<T, 1>(queue, q, transpose, x, shape);
  }
  if (q.vectors.row != 1 || shape.rows > kTallestReflectedOnChip) {
    return LaunchInMemory<T, kWarp>(queue, q, transpose, x, shape);
  }
  if (shape.rows <= 2 * kWarp) return LaunchOnChip<T, 2>(queue, q, transpose, x, shape);
  return LaunchOnChip<T, kTallestReflectedOnChip / kMostThreads>(queue, q, transpose, x, shape);
}

template cudaError_t LaunchReflect(cudaStream_t, const Reflectors<float>&, bool, float*,
                                   BatchShape);
template cudaError_t LaunchReflect(cudaStream_t, const Reflectors<double>&, bool, double*,
                                   BatchShape);

}  // namespace linalgd::core::kernels
