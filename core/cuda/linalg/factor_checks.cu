// A warp owns a segment of one column. Findings meet through atomic maxima, which do not depend on
// their order. Bound by memory: the matrices are read once before and once after.
#include "core/cuda/linalg/element_parts.cuh"
#include "core/cuda/linalg/factor_checks.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kWarp = 32;
constexpr int kSegmentRows = 2048;

// A magnitude is 0 for a zero column, else the exponent of its largest element plus this.
constexpr int kExponentBias = 2000;
// The highest magnitude and the highest verdict. The verdict on a failed step k is kNotFinite - k.
constexpr uint32_t kNotFinite = UINT32_MAX;

struct Segment {
  int64_t matrix;
  int64_t column;
  int64_t flat_column;
  int64_t begin;
  int64_t end;
};

__device__ Segment OwnSegment(BatchShape shape) {
  const int64_t warp = FirstIndex() / kWarp;
  const int64_t per_column = CeilDiv(shape.rows, kSegmentRows);
  const int64_t flat = warp / per_column;
  const int64_t begin = warp % per_column * kSegmentRows;
  return {flat / shape.columns, flat % shape.columns, flat, begin,
          min(begin + kSegmentRows, shape.rows)};
}

Grid SegmentGrid(BatchShape shape) {
  const int64_t warps = shape.count * shape.columns * CeilDiv(shape.rows, kSegmentRows);
  return {CeilDiv(warps * kWarp, kThreads), kThreads};
}

// The power of two by which a column is scaled. QR squares its elements; LU only divides by them,
// and shrinking could lose a small pivot. A complex division may square its divisor.
template <typename T>
__device__ int ScaleExponent(Method method, uint32_t magnitude) {
  if (magnitude == 0 || magnitude == kNotFinite) return 0;
  const int exponent = static_cast<int>(magnitude) - kExponentBias;
  const int safe = sizeof(RealOf<T>) == 4 ? 30 : 300;
  if constexpr (kHasParts<T>) {
    if (exponent > safe) return -exponent;
  }
  return exponent < -safe || (exponent > safe && method == Method::kQr) ? -exponent : 0;
}

template <typename T>
__global__ void MeasureKernel(CheckedBatch<T> batch) {
  const Segment own = OwnSegment(batch.shape);
  if (own.matrix >= batch.shape.count) return;
  const T* const column = batch.packed + own.flat_column * batch.shape.rows;
  const int64_t begin = batch.method == Method::kCholesky ? max(own.begin, own.column) : own.begin;
  RealOf<T> largest = 0;
  bool finite = true;
#pragma unroll 8
  for (int64_t i = begin + threadIdx.x % kWarp; i < own.end; i += kWarp) {
    largest = fmax(largest, LargerPart(column[i]));
    finite &= AllPartsFinite(column[i]);
  }
  uint32_t magnitude = !finite ? kNotFinite : largest == 0 ? 0 : ilogb(largest) + kExponentBias;
  for (int half = kWarp / 2; half > 0; half /= 2) {
    magnitude = max(magnitude, __shfl_xor_sync(~0u, magnitude, half));
  }
  if (threadIdx.x % kWarp != 0) return;
  atomicMax(&batch.magnitudes[own.flat_column], magnitude);
  if (magnitude == kNotFinite) atomicMax(&batch.verdicts[own.matrix], kNotFinite);
}

template <typename T>
__global__ void ScaleKernel(CheckedBatch<T> batch) {
  const Segment own = OwnSegment(batch.shape);
  if (own.matrix >= batch.shape.count) return;
  const uint32_t magnitude = batch.magnitudes[own.flat_column];
  const int exponent = ScaleExponent<T>(batch.method, magnitude);
  if (exponent == 0 && magnitude != kNotFinite) return;
  T* const column = batch.packed + own.flat_column * batch.shape.rows;
  for (int64_t i = own.begin + threadIdx.x % kWarp; i < own.end; i += kWarp) {
    column[i] = magnitude == kNotFinite ? T{} : TimesPowerOfTwo(column[i], exponent);
  }
}

// For LU and QR. The first segment of a column also takes all of U or R in it.
template <typename T>
__global__ void InspectKernel(CheckedBatch<T> batch, double tolerance) {
  const Segment own = OwnSegment(batch.shape);
  if (own.matrix >= batch.shape.count) return;
  const int lane = threadIdx.x % kWarp;
  T* const column = batch.packed + own.flat_column * batch.shape.rows;
  bool finite = true;
#pragma unroll 8
  for (int64_t i = max(own.begin, own.column + 1) + lane; i < own.end; i += kWarp) {
    finite &= AllPartsFinite(column[i]);
  }
  if (own.begin == 0) {
    const int exponent = ScaleExponent<T>(batch.method, batch.magnitudes[own.flat_column]);
    const int64_t height = min(own.column + 1, batch.shape.rows);
    // Q keeps lengths, so a column of R has the norm of its column of A.
    double squares = 0;
    T last = {};
#pragma unroll 8
    for (int64_t i = lane; i < height; i += kWarp) {
      last = column[i];
      squares += SquaredSize(last);
      finite &= AllPartsFinite(last);
    }
    for (int half = kWarp / 2; half > 0; half /= 2) squares += __shfl_xor_sync(~0u, squares, half);
    for (int64_t i = lane; exponent != 0 && i < height; i += kWarp) {
      column[i] = TimesPowerOfTwo(column[i], -exponent);
      finite &= AllPartsFinite(column[i]);
    }
    if (own.column < batch.shape.rows && lane == own.column % kWarp) {
      const bool dependent = batch.method == Method::kQr && Size(last) <= tolerance * sqrt(squares);
      if (dependent || IsZero(column[own.column])) {
        atomicMax(&batch.verdicts[own.matrix], kNotFinite - static_cast<uint32_t>(own.column + 1));
      }
    }
  }
  if (!finite) atomicMax(&batch.verdicts[own.matrix], kNotFinite);
}

// For Cholesky, with a thread for each column. An element of L that is not finite spoils the
// diagonal of its row, so the diagonal tells all.
template <typename T>
__global__ void InspectDiagonalKernel(CheckedBatch<T> batch, const int32_t* vendor_info) {
  const int64_t n = batch.shape.rows;
  const int64_t matrix = FirstIndex() / n;
  const int64_t j = FirstIndex() % n;
  if (matrix >= batch.shape.count) return;
  const auto diagonal = RealPart(batch.packed[(matrix * n + j) * n + j]);
  if (!(diagonal > 0 && isfinite(diagonal)) || vendor_info[matrix] == j + 1) {
    atomicMax(&batch.verdicts[matrix], kNotFinite - static_cast<uint32_t>(j + 1));
  }
}

__global__ void InfoKernel(const uint32_t* verdicts, int64_t count, int32_t* info) {
  const int64_t matrix = FirstIndex();
  if (matrix >= count) return;
  const uint32_t verdict = verdicts[matrix];
  info[matrix] = verdict == 0            ? 0
                 : verdict == kNotFinite ? -1
                                         : static_cast<int32_t>(kNotFinite - verdict);
}

__global__ void MergeInfoKernel(const int32_t* root, const int32_t* parts, int64_t count,
                                int32_t* info) {
  bool spoilt = false;
  for (int64_t i = threadIdx.x; i < count; i += kThreads) spoilt |= parts[i] < 0;
  spoilt = __syncthreads_or(spoilt);
  if (threadIdx.x == 0) *info = spoilt ? -1 : *root;
}

// A thread follows one row back through the exchanges. Those after its own cannot touch it.
__global__ void PermutationKernel(const int32_t* __restrict__ pivots, int64_t count, int n,
                                  int32_t* permutation) {
  const int64_t index = FirstIndex();
  if (index >= count * n) return;
  const int row = index % n;
  pivots += index - row;
  int position = row;
#pragma unroll 8
  for (int step = row; step >= 0; --step) {
    const int pivot = pivots[step];
    const int other = pivot > step && pivot <= n ? pivot - 1 : step;
    position = position == step ? other : position == other ? step : position;
  }
  permutation[index] = position;
}

}  // namespace

template <typename T>
cudaError_t CheckedBatch<T>::Prepare(cudaStream_t queue) const {
  const cudaError_t error = Launch<MeasureKernel<T>>(SegmentGrid(shape), queue, *this);
  if (error != cudaSuccess || method == Method::kCholesky) return error;
  return Launch<ScaleKernel<T>>(SegmentGrid(shape), queue, *this);
}

template <typename T>
cudaError_t CheckedBatch<T>::Judge(cudaStream_t queue, double tolerance, int32_t* info) const {
  const Grid diagonals = {CeilDiv(shape.count * shape.rows, kThreads), kThreads};
  const cudaError_t error =
      method == Method::kCholesky
          ? Launch<InspectDiagonalKernel<T>>(diagonals, queue, *this, info)
          : Launch<InspectKernel<T>>(SegmentGrid(shape), queue, *this, tolerance);
  if (error != cudaSuccess) return error;
  return Launch<InfoKernel>({CeilDiv(shape.count, kThreads), kThreads}, queue, verdicts,
                            shape.count, info);
}

cudaError_t LaunchPermutationFromPivots(cudaStream_t queue, const int32_t* pivots, int64_t count,
                                        int n, int32_t* permutation) {
  return Launch<PermutationKernel>({CeilDiv(count * n, kThreads), kThreads}, queue, pivots, count,
                                   n, permutation);
}

cudaError_t LaunchMergeInfo(cudaStream_t queue, const int32_t* root, const int32_t* parts,
                            int64_t count, int32_t* info) {
  return Launch<MergeInfoKernel>({1, kThreads}, queue, root, parts, count, info);
}

template struct CheckedBatch<float>;
template struct CheckedBatch<double>;
template struct CheckedBatch<cuComplex>;
template struct CheckedBatch<cuDoubleComplex>;

}  // namespace linalgd::core::kernels
