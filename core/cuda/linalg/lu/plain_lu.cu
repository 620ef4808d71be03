// Unblocked LU of a batch. A block owns a matrix, which stays in global memory, and a warp one
// column at a time. Bound by the caches, through which the matrix passes at every step.
#include "core/cuda/linalg/element_parts.cuh"
#include "core/cuda/linalg/lu/plain_lu.h"
#include "core/cuda/runtime/indexer.h"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kWarp = 32;
constexpr int kMostWarps = 32;

// By the sum of the parts' sizes, as in LAPACK.
template <typename T>
__device__ RealOf<T> PivotSize(T x) {
  if constexpr (kHasParts<T>) {
    return fabs(x.x) + fabs(x.y);
  } else {
    return fabs(x);
  }
}

template <typename T>
__device__ T Quotient(T x, T divisor) {
  if constexpr (kHasParts<T>) {
    return ComplexDivisor<T>(divisor).Divide(x);
  } else {
    return x / divisor;
  }
}

// x - a b.
template <typename T>
__device__ T MinusProduct(T x, T a, T b) {
  if constexpr (kHasParts<T>) {
    const T product = Times(a, b);
    return {x.x - product.x, x.y - product.y};
  } else {
    return x - a * b;
  }
}

template <typename T>
__global__ void __launch_bounds__(kMostWarps* kWarp)
    PlainLuKernel(T* matrices, int64_t count, int n, int32_t* pivots) {
  const int lane = threadIdx.x % kWarp;
  for (int64_t matrix = blockIdx.x; matrix < count; matrix += gridDim.x) {
    T* const a = matrices + matrix * n * n;
    for (int step = 0; step < n; ++step) {
      // Every warp finds the pivot for itself.
      T* const multipliers = a + step * n;
      RealOf<T> largest = 0;
      int row = step;
      for (int i = step + lane; i < n; i += kWarp) {
        if (PivotSize(multipliers[i]) > largest) largest = PivotSize(multipliers[row = i]);
      }
      for (int half = kWarp / 2; half > 0; half /= 2) {
        const RealOf<T> other = __shfl_xor_sync(~0u, largest, half);
        const int other_row = __shfl_xor_sync(~0u, row, half);
        if (other > largest || (other == largest && other_row < row)) row = other_row;
        largest = fmax(largest, other);
      }
      const T pivot = multipliers[row];
      __syncthreads();
      if (threadIdx.x == 0) pivots[matrix * n + step] = row + 1;
      if (largest == 0) continue;

      for (int j = threadIdx.x; j < n; j += blockDim.x) {
        const T upper = a[j * n + step];
        a[j * n + step] = a[j * n + row];
        a[j * n + row] = upper;
      }
      __syncthreads();
      for (int i = step + 1 + threadIdx.x; i < n; i += blockDim.x) {
        multipliers[i] = Quotient(multipliers[i], pivot);
      }
      __syncthreads();
      for (int j = step + 1 + threadIdx.x / kWarp; j < n; j += blockDim.x / kWarp) {
        const T upper = a[j * n + step];
        for (int i = step + 1 + lane; i < n; i += kWarp) {
          a[j * n + i] = MinusProduct(a[j * n + i], multipliers[i], upper);
        }
      }
      __syncthreads();
    }
  }
}

}  // namespace

template <typename T>
cudaError_t LaunchPlainLu(cudaStream_t queue, T* matrices, int64_t count, int n, int32_t* pivots) {
  const int warps = CeilDiv(n, 16) < kMostWarps ? CeilDiv(n, 16) : kMostWarps;
  const Grid grid = {count < INT32_MAX ? count : INT32_MAX, warps * kWarp};
  return Launch<PlainLuKernel<T>>(grid, queue, matrices, count, n, pivots);
}

template cudaError_t LaunchPlainLu(cudaStream_t, float*, int64_t, int, int32_t*);
template cudaError_t LaunchPlainLu(cudaStream_t, double*, int64_t, int, int32_t*);
template cudaError_t LaunchPlainLu(cudaStream_t, cuComplex*, int64_t, int, int32_t*);
template cudaError_t LaunchPlainLu(cudaStream_t, cuDoubleComplex*, int64_t, int, int32_t*);

}  // namespace linalgd::core::kernels
