// A thread owns a few integers a block apart, or one byte. Bound by the launch, or by memory.
#include <cstring>

#include "core/cuda/ops/replay/kernels.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kSteps = 4;

__device__ void Report(const CheckPlan& plan, int64_t place, uint64_t value) {
  // Only this kernel's own threads write it meanwhile.
  volatile int64_t& check = plan.fault->check;
  if (const int64_t seen = check; seen != 0 && seen != plan.id) return;
  check = plan.id;
  atomicAdd(&plan.fault->count, 1ULL);
  const unsigned long long distance = FaultWords::kEnd - place;
  for (int i = 0; i < FaultWords::kPieces; ++i) {
    const unsigned long long piece = value >> (i * FaultWords::kPieceBits) & FaultWords::kPieceMask;
    atomicMax(&plan.fault->first[i], distance << FaultWords::kPieceBits | piece);
  }
}

__global__ void __launch_bounds__(kThreads) CheckKernel(const __grid_constant__ CheckPlan plan) {
  int64_t places[kSteps];
  int64_t values[kSteps];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const auto at =
        Locate<2>(plan.indexer, min(FirstIndex(kSteps) + step * kThreads, plan.count - 1));
    const std::byte* const address = plan.integers + at.of[1];
    places[step] = at.of[0];
    values[step] = plan.wide ? *reinterpret_cast<const int64_t*>(address)
                             : *reinterpret_cast<const int32_t*>(address);
  }
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (FirstIndex(kSteps) + step * kThreads >= plan.count) return;
    if (values[step] < plan.lowest || values[step] > plan.highest) {
      Report(plan, places[step], values[step]);
    }
  }
}

struct Bytes {
  std::byte at[kMostStoredBytes];
};

__global__ void StoreKernel(const __grid_constant__ Bytes bytes, int size, std::byte* out) {
  if (FirstIndex() < size) out[FirstIndex()] = bytes.at[FirstIndex()];
}

}  // namespace

cudaError_t LaunchCheck(cudaStream_t queue, const CheckPlan& plan) {
  return Launch<CheckKernel>({CeilDiv(plan.count, kThreads * kSteps), kThreads}, queue, plan);
}

cudaError_t LaunchStore(cudaStream_t queue, const std::byte* on_host, size_t size, std::byte* out) {
  Bytes bytes = {};
  std::memcpy(bytes.at, on_host, size);
  const int count = static_cast<int>(size);
  return Launch<StoreKernel>({CeilDiv(count, kThreads), kThreads}, queue, bytes, count, out);
}

}  // namespace linalgd::core::kernels
