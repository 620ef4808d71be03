// A warp owns a column. Findings meet through an atomic maximum, which does not depend on their
// order. Bound by memory.
#include "core/cuda/linalg/element_parts.cuh"
#include "core/cuda/linalg/spectral/scaled_batch.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kWarp = 32;

// A magnitude is 0 for zeros, else the exponent of the largest element plus this.
constexpr int kExponentBias = 2000;
constexpr uint32_t kNotFinite = UINT32_MAX;

__device__ int ExponentOf(uint32_t magnitude) {
  return magnitude == 0 || magnitude == kNotFinite ? 0
                                                   : static_cast<int>(magnitude) - kExponentBias;
}

template <typename T>
__global__ void MeasureKernel(ScaledBatch<T> batch, const T* matrices, bool lower) {
  const int64_t column = FirstIndex() / kWarp;
  if (column >= batch.count * batch.n) return;
  uint32_t magnitude = 0;
#pragma unroll 4
  for (int64_t i = (lower ? column % batch.n : 0) + threadIdx.x % kWarp; i < batch.n; i += kWarp) {
    const T x = matrices[column * batch.n + i];
    magnitude = max(magnitude, !AllPartsFinite(x) ? kNotFinite
                               : IsZero(x)        ? 0
                                                  : ExponentOfLargerPart(x) + kExponentBias);
  }
  for (int half = kWarp / 2; half > 0; half /= 2) {
    magnitude = max(magnitude, __shfl_xor_sync(~0u, magnitude, half));
  }
  if (threadIdx.x % kWarp == 0) atomicMax(&batch.magnitudes[column / batch.n], magnitude);
}

template <typename T>
__global__ void ScaleKernel(ScaledBatch<T> batch, T* matrices, bool lower) {
  const int64_t column = FirstIndex() / kWarp;
  if (column >= batch.count * batch.n) return;
  const uint32_t magnitude = batch.magnitudes[column / batch.n];
  const int64_t first = magnitude == kNotFinite ? batch.n : lower ? column % batch.n : 0;
#pragma unroll 4
  for (int64_t i = threadIdx.x % kWarp; i < batch.n; i += kWarp) {
    T& x = matrices[column * batch.n + i];
    x = i < first ? T{} : TimesPowerOfTwo(x, -ExponentOf(magnitude));
  }
}

template <typename T>
__global__ void JudgeKernel(ScaledBatch<T> batch, RealOf<T>* values, int32_t* info) {
  const int64_t index = FirstIndex();
  if (index >= batch.count * batch.n) return;
  const uint32_t magnitude = batch.magnitudes[index / batch.n];
  values[index] = scalbn(values[index], ExponentOf(magnitude));
  if (magnitude == kNotFinite || !isfinite(values[index])) atomicExch(&info[index / batch.n], -1);
}

}  // namespace

template <typename T>
cudaError_t ScaledBatch<T>::Prepare(cudaStream_t queue, T* matrices, bool lower) const {
  const Grid grid = {CeilDiv(count * n * kWarp, kThreads), kThreads};
  const cudaError_t error = Launch<MeasureKernel<T>>(grid, queue, *this, matrices, lower);
  return error != cudaSuccess ? error : Launch<ScaleKernel<T>>(grid, queue, *this, matrices, lower);
}

template <typename T>
cudaError_t ScaledBatch<T>::Judge(cudaStream_t queue, RealOf<T>* values, int32_t* info) const {
  return Launch<JudgeKernel<T>>({CeilDiv(count * n, kThreads), kThreads}, queue, *this, values,
                                info);
}

template struct ScaledBatch<float>;
template struct ScaledBatch<double>;
template struct ScaledBatch<cuComplex>;
template struct ScaledBatch<cuDoubleComplex>;

}  // namespace linalgd::core::kernels
