// Fill of any view. A thread owns aligned slots of 16 bytes, and stores each at once unless the end
// of a run cuts it. Bound by memory.
#include "core/cuda/ops/fill.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kSlot = FillPlan::kSlot;
constexpr int kSector = 32;
constexpr int kThreads = 256;
constexpr int kSlotsPerThread = 4;

struct alignas(kSlot) Slot {
  uint64_t low;
  uint64_t high;
};

template <typename Grain>
__device__ void StorePart(std::byte* address, Slot slot, int begin, int end) {
#pragma unroll 1
  for (int at = begin; at < end; at += sizeof(Grain)) {
    *reinterpret_cast<Grain*>(address + at) = (at < 8 ? slot.low : slot.high) >> (at % 8 * 8);
  }
}

// With kUniform the size of an element divides a slot's, so all slots are alike.
template <bool kUniform, bool kOneRun>
__global__ void __launch_bounds__(kThreads) FillKernel(const __grid_constant__ FillPlan plan) {
  Slot slot = *reinterpret_cast<const Slot*>(plan.pattern);
  const std::byte* pattern = nullptr;
  if constexpr (!kUniform) {
    __shared__ std::byte shared[sizeof(plan.pattern)];
    for (unsigned i = threadIdx.x; i < sizeof(shared); i += kThreads) shared[i] = plan.pattern[i];
    __syncthreads();
    pattern = shared;
  }
#pragma unroll
  for (int i = 0; i < kSlotsPerThread; ++i) {
    int64_t index = FirstIndex(kSlotsPerThread) + i * kThreads;
    std::byte* start = plan.first;
    if constexpr (!kOneRun) {
      int64_t run = index;
      index = Split(run, plan.slots_per_run);
      if (run >= plan.run_count) return;
      start += Locate<1>(plan.runs, run).of[0];
    }
    const int64_t offset = index * kSlot - (reinterpret_cast<int64_t>(start) & (kSlot - 1));
    if constexpr (!kUniform) {
      int64_t elements = offset + kSlot * plan.period.value;
      const std::byte* const bytes = pattern + Split(elements, plan.period);
      slot = {};
      for (int at = 0; at < 8; ++at) {
        slot.low |= static_cast<uint64_t>(bytes[at]) << (8 * at);
        slot.high |= static_cast<uint64_t>(bytes[at + 8]) << (8 * at);
      }
    }
    const int64_t left = plan.run_bytes - offset;
    if (!kOneRun && left > 0) {
      // A sector that is written in part must be read first, which is faster now than on eviction.
      const std::byte* const stop = start + plan.run_bytes;
      if (offset <= 0 && reinterpret_cast<int64_t>(start) % kSector != 0) PrefetchToL2(start);
      if (left <= kSlot && reinterpret_cast<int64_t>(stop) % kSector != 0) PrefetchToL2(stop - 1);
    }
    if (offset >= 0 && left >= kSlot) {
      *reinterpret_cast<Slot*>(start + offset) = slot;
    } else if (left > 0) {
      const int begin = offset < 0 ? -offset : 0;
      const int end = left < kSlot ? left : kSlot;
      if (plan.grain == 8) {
        StorePart<uint64_t>(start + offset, slot, begin, end);
      } else if (plan.grain == 4) {
        StorePart<uint32_t>(start + offset, slot, begin, end);
      } else {
        StorePart<uint8_t>(start + offset, slot, begin, end);
      }
    }
  }
}

}  // namespace

cudaError_t LaunchFill(cudaStream_t queue, const FillPlan& plan) {
  const int64_t slots = plan.run_count * plan.slots_per_run.value;
  const Grid grid = {CeilDiv(slots, kThreads * kSlotsPerThread), kThreads};
  if (kSlot % plan.period.value != 0) return Launch<FillKernel<false, false>>(grid, queue, plan);
  if (plan.run_count == 1) return Launch<FillKernel<true, true>>(grid, queue, plan);
  return Launch<FillKernel<true, false>>(grid, queue, plan);
}

}  // namespace linalgd::core::kernels
