#include "core/bench/device_code.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::bench {
namespace {

using core::kernels::Launch;

constexpr int kThreads = 256;

// The output function of the SplitMix64 generator.
__device__ uint64_t Mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

template <typename T>
__global__ void GaussianKernel(T* x, int64_t count, uint64_t seed) {
  const int64_t index = core::kernels::FirstIndex();
  if (index >= count) return;
  const uint64_t bits = Mix(Mix(seed + 1) + index * 0x9e3779b97f4a7c15);
  x[index] = normcdfinv(((bits >> 12) + 0.5) * 0x1p-52);
}

__global__ void EmptyKernel() {}

}  // namespace

template <typename T>
cudaError_t LaunchGaussian(cudaStream_t queue, T* x, int64_t count, uint64_t seed) {
  return Launch<GaussianKernel<T>>({core::kernels::CeilDiv(count, kThreads), kThreads}, queue, x,
                                   count, seed);
}

cudaError_t LaunchEmptyKernel(cudaStream_t queue) { return Launch<EmptyKernel>({}, queue); }

template cudaError_t LaunchGaussian(cudaStream_t, float*, int64_t, uint64_t);
template cudaError_t LaunchGaussian(cudaStream_t, double*, int64_t, uint64_t);

}  // namespace linalgd::bench
