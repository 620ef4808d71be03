// LU of a batch with little shared memory. A block owns a matrix, which stays in global memory. For
// each narrow panel a thread eliminates in one row, in registers. It then exchanges the rows of one
// other column, and at last updates one row of the rest. Bound by the caches, through which the
// rest passes once for each panel.
#include "core/cuda/linalg/element_parts.cuh"
#include "core/cuda/linalg/lu/plain_lu.h"
#include "core/cuda/runtime/indexer.h"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kWarp = 32;
constexpr int kMostWarps = kLargestPlainLu / kWarp;
// The columns of U that are in shared memory at a time.
constexpr int kChunk = 64;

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

// A row that could give the next pivot.
template <typename T>
struct Claim {
  RealOf<T> size;  // Negative if it cannot.
  int position;
};

// The largest of the warp's, and of equals the first.
template <typename T>
__device__ Claim<T> BestOfWarp(Claim<T> claim) {
#pragma unroll
  for (int half = kWarp / 2; half > 0; half /= 2) {
    const Claim<T> other = {__shfl_xor_sync(~0u, claim.size, half),
                            __shfl_xor_sync(~0u, claim.position, half)};
    if (other.size > claim.size || (other.size == claim.size && other.position < claim.position)) {
      claim = other;
    }
  }
  return claim;
}

// The columns from `first` on, `width` of them, of a matrix of order n.
template <typename T>
struct Panel {
  static constexpr int kWidth = sizeof(T) <= 8 ? 16 : 8;

  struct Shared {
    alignas(16) T upper[kChunk][kWidth];
    T triangle[kWidth][kWidth];
    // Each warp's best row. Steps take turns, so that one barrier each is enough.
    T rows[2][kMostWarps][kWidth];
    Claim<T> claims[2][kMostWarps];
    int origins[kWidth];    // Where the pivot rows were.
    int positions[kWidth];  // Where the first rows have gone. No others move.
  };

  __device__ void Factor(int32_t* pivots) const {
    const int own = threadIdx.x;
    const int warp = own / kWarp;
    const bool works = own >= first && own < n;
    T row[kWidth];
#pragma unroll
    for (int k = 0; k < kWidth; ++k) row[k] = works && k < width ? a[(first + k) * n + own] : T{};
    int position = own;
#pragma unroll
    for (int k = 0; k < kWidth; ++k) {
      if (k == width) break;
      const int step = first + k;
      const RealOf<T> size = works && position >= step ? fmax(PivotSize(row[k]), RealOf<T>{0}) : -1;
      if (BestOfWarp<T>({size, position}).position == position) {
        shared.claims[k % 2][warp] = {size, position};
#pragma unroll
        for (int j = k; j < kWidth; ++j) shared.rows[k % 2][warp][j] = row[j];
      }
      __syncthreads();
      const Claim<T> offered = shared.claims[k % 2][min(own % kWarp, blockDim.x / kWarp - 1)];
      const Claim<T> best = BestOfWarp(offered);
      const T* const pivot =
          shared.rows[k % 2][__ffs(__ballot_sync(~0u, offered.position == best.position)) - 1];
      if (own == 0) pivots[step] = best.position + 1;
      position = position == best.position ? step : position == step ? best.position : position;
      if (!works || position <= step || best.size == 0) continue;
      row[k] = Quotient(row[k], pivot[k]);
#pragma unroll
      for (int j = k + 1; j < kWidth; ++j) row[j] = MinusProduct(row[j], row[k], pivot[j]);
    }
    if (!works) return;
    const bool is_pivot = position < first + width;
    if (is_pivot) shared.origins[position - first] = own;
    if (own < first + width) shared.positions[own - first] = position;
#pragma unroll
    for (int k = 0; k < kWidth; ++k) {
      if (k < width) a[(first + k) * n + position] = row[k];
      if (is_pivot) shared.triangle[position - first][k] = row[k];
    }
  }

  // Moves the rows of the other columns, and to the right of the panel makes them rows of U.
  __device__ void Exchange() const {
    const int own = threadIdx.x;
    if (own >= n || (own >= first && own < first + width)) return;
    T* const column = a + own * n;
    T x[kWidth];
    T displaced[kWidth];
#pragma unroll
    for (int k = 0; k < kWidth; ++k) {
      x[k] = k < width ? column[shared.origins[k]] : T{};
      displaced[k] = k < width ? column[first + k] : T{};
    }
#pragma unroll
    for (int k = 0; k < kWidth; ++k) {
      if (k == width) break;
      if (shared.positions[k] >= first + width) column[shared.positions[k]] = displaced[k];
#pragma unroll
      for (int j = 0; j < k; ++j) {
        if (own > first) x[k] = MinusProduct(x[k], shared.triangle[k][j], x[j]);
      }
      column[first + k] = x[k];
    }
  }

  // Only a panel of the full width has a rest.
  __device__ void UpdateRest() const {
    constexpr int kTogether = 64 / sizeof(T) < 8 ? 64 / sizeof(T) : 8;
    const int own = threadIdx.x;
    const bool works = own >= first + kWidth && own < n;
    T lower[kWidth];
#pragma unroll
    for (int k = 0; k < kWidth; ++k) lower[k] = works ? a[(first + k) * n + own] : T{};
    for (int left = first + kWidth; left < n; left += kChunk) {
      const int columns = min(kChunk, n - left);
      for (int i = own; i < kChunk * kWidth; i += blockDim.x) {
        const int j = i / kWidth;
        shared.upper[j][i % kWidth] = j < columns ? a[(left + j) * n + first + i % kWidth] : T{};
      }
      __syncthreads();
      for (int start = 0; start < columns && works; start += kTogether) {
        T* const cells = a + (left + start) * n + own;
        T x[kTogether];
#pragma unroll
        for (int j = 0; j < kTogether; ++j) x[j] = start + j < columns ? cells[j * n] : T{};
#pragma unroll
        for (int j = 0; j < kTogether; ++j) {
#pragma unroll
          for (int k = 0; k < kWidth; ++k) {
            x[j] = MinusProduct(x[j], lower[k], shared.upper[start + j][k]);
          }
          if (start + j < columns) cells[j * n] = x[j];
        }
      }
      __syncthreads();
    }
  }

  T* a;
  int n;
  int first;
  int width;
  Shared& shared;
};

template <typename T>
__global__ void __launch_bounds__(kLargestPlainLu)
    PlainLuKernel(T* matrices, int64_t count, int n, int32_t* pivots) {
  constexpr int kWidth = Panel<T>::kWidth;
  __shared__ typename Panel<T>::Shared shared;
  for (int64_t matrix = blockIdx.x; matrix < count; matrix += gridDim.x) {
    for (int first = 0; first < n; first += kWidth) {
      const Panel<T> panel = {matrices + matrix * n * n, n, first, min(kWidth, n - first), shared};
      panel.Factor(pivots + matrix * n);
      __syncthreads();
      panel.Exchange();
      __syncthreads();
      panel.UpdateRest();
    }
  }
}

}  // namespace

template <typename T>
cudaError_t LaunchPlainLu(cudaStream_t queue, T* matrices, int64_t count, int n, int32_t* pivots) {
  const Grid grid = {count < INT32_MAX ? count : INT32_MAX,
                     static_cast<int>(CeilDiv(n, kWarp)) * kWarp};
  return Launch<PlainLuKernel<T>>(grid, queue, matrices, count, n, pivots);
}

template cudaError_t LaunchPlainLu(cudaStream_t, float*, int64_t, int, int32_t*);
template cudaError_t LaunchPlainLu(cudaStream_t, double*, int64_t, int, int32_t*);
template cudaError_t LaunchPlainLu(cudaStream_t, cuComplex*, int64_t, int, int32_t*);
template cudaError_t LaunchPlainLu(cudaStream_t, cuDoubleComplex*, int64_t, int, int32_t*);

}  // namespace linalgd::core::kernels
