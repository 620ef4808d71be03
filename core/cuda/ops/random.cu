// A thread makes a few blocks of Philox, a block of threads apart, and stores each in one piece
// where it can. Bound by arithmetic.
#include "core/cuda/ops/random.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/numbers.cuh"
#include "core/ops/philox.h"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kSteps = 4;

template <typename Source>
__global__ void __launch_bounds__(kThreads)
    RandomKernel(Source source, uint64_t seed, uint64_t position, const uint64_t* skip,
                 typename Source::Number* out, int64_t count) {
  constexpr int kCount = Source::kCount;
  using Numbers = Pack<typename Source::Number, kCount>;
  if (skip != nullptr) position += *skip;
  const int skipped = position % kCount;
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const int64_t block = FirstIndex(kSteps) + step * kThreads;
    const int64_t first = block * kCount - skipped;
    if (first >= count) return;
    Numbers numbers;
    functions::Draw(source, seed, position / kCount + block, numbers.values);
    if (skipped == 0 && first + kCount <= count) {
      reinterpret_cast<Numbers*>(out)[block] = numbers;
      continue;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (first + i >= 0 && first + i < count) out[first + i] = numbers.values[i];
    }
  }
}

}  // namespace

template <typename Source>
cudaError_t LaunchRandom(cudaStream_t queue, const Source& source, uint64_t seed, uint64_t position,
                         const uint64_t* skip, std::byte* out, int64_t count) {
  const Grid grid = {CeilDiv(count / Source::kCount + 2, kThreads * kSteps), kThreads};
  return Launch<RandomKernel<Source>>(grid, queue, source, seed, position, skip,
                                      reinterpret_cast<typename Source::Number*>(out), count);
}

template cudaError_t LaunchRandom(cudaStream_t, const functions::UniformSource<float>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);
template cudaError_t LaunchRandom(cudaStream_t, const functions::UniformSource<double>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);
template cudaError_t LaunchRandom(cudaStream_t, const functions::NormalSource<float>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);
template cudaError_t LaunchRandom(cudaStream_t, const functions::NormalSource<double>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);
template cudaError_t LaunchRandom(cudaStream_t, const functions::IntegerSource<uint8_t>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);
template cudaError_t LaunchRandom(cudaStream_t, const functions::IntegerSource<uint16_t>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);
template cudaError_t LaunchRandom(cudaStream_t, const functions::IntegerSource<uint32_t>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);
template cudaError_t LaunchRandom(cudaStream_t, const functions::IntegerSource<uint64_t>&, uint64_t,
                                  uint64_t, const uint64_t*, std::byte*, int64_t);

}  // namespace linalgd::core::kernels
