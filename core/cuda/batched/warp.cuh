// How the threads of a warp work together. A group is kGroup neighbouring lanes, a power of two,
// that share one matrix. Every lane of the warp must make the same calls.
#pragma once

#include "core/cuda/batched/machine.cuh"

namespace linalgd::core::batched {

constexpr int DivideUp(int a, int b) { return (a + b - 1) / b; }

template <int kValue>
struct Constant {
  static constexpr int value = kValue;
};

// Calls visit(Constant<count>), for a count from 1 to kMost.
template <int kMost, typename Visit>
__forceinline__ void WithConstant(int count, Visit visit) {
  if constexpr (kMost > 1) {
    if (count < kMost) return WithConstant<kMost - 1>(count, visit);
  }
  visit(Constant<kMost>{});
}

// Neighbouring elements that move in one instruction.
template <typename T, int kSize = 16 / sizeof(T)>
struct alignas(kSize * sizeof(T)) Pack {
  static constexpr int kWidth = kSize;
  T at[kSize];
};

// Copies the first kCount values between registers and packs.
template <int kCount, typename T, int kWidth>
__forceinline__ void Unpack(const Pack<T, kWidth>* packs, T* values) {
#pragma unroll
  for (int p = 0; p < kCount / kWidth; ++p) {
    const Pack<T, kWidth> pack = packs[p];
#pragma unroll
    for (int i = 0; i < kWidth; ++i) values[p * kWidth + i] = pack.at[i];
  }
}

template <int kCount, typename T, int kWidth>
__forceinline__ void Repack(const T* values, Pack<T, kWidth>* packs) {
#pragma unroll
  for (int p = 0; p < kCount / kWidth; ++p) {
    Pack<T, kWidth> pack;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) pack.at[i] = values[p * kWidth + i];
    packs[p] = pack;
  }
}

__forceinline__ int Lane() { return threadIdx.x % kWarpSize; }

// This thread's place in its group.
template <int kGroup>
__forceinline__ int Member() {
  return threadIdx.x % kGroup;
}

// The `value` of one member of the group.
template <int kGroup, typename T>
__forceinline__ T Broadcast(T value, int member) {
  if constexpr (kGroup == 1) {
    return value;
  } else {
    return __shfl_sync(kWholeWarp, value, member, kGroup);
  }
}

// Combines the values of the lanes that are kFirst, 2 kFirst, ... and less than kEnd apart.
template <int kFirst, int kEnd, typename T, typename Combine>
__forceinline__ T Butterfly(T value, Combine combine) {
#pragma unroll
  for (int distance = kFirst; distance < kEnd; distance *= 2) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  return value;
}

template <int kGroup>
__forceinline__ unsigned GroupMax(unsigned value) {
  if constexpr (kGroup == kWarpSize) {
    return WarpMax(value);
  } else {
    return Butterfly<1, kGroup>(value, [](unsigned a, unsigned b) { return max(a, b); });
  }
}

template <int kGroup>
__forceinline__ unsigned long long GroupMax(unsigned long long value) {
  if constexpr (kGroup == kWarpSize) {
    // A whole warp has an instruction for the largest of 32 bits.
    const unsigned high = WarpMax(value >> 32);
    const unsigned low = WarpMax(value >> 32 == high ? value : 0);
    return static_cast<unsigned long long>(high) << 32 | low;
  } else {
    return Butterfly<1, kGroup>(value, [](auto a, auto b) { return max(a, b); });
  }
}

// The first member for which `condition` holds. There must be one.
template <int kGroup>
__forceinline__ int FirstMember(bool condition) {
  if constexpr (kGroup == 1) {
    return 0;
  } else {
    return __ffs(__ballot_sync(kWholeWarp, condition) >> (Lane() - Member<kGroup>())) - 1;
  }
}

// This warp's number in its block. The shuffle tells the compiler that the lanes agree on it, which
// spares every later shuffle the code for a warp that has diverged.
__forceinline__ int Warp() { return Broadcast<kWarpSize>(threadIdx.x / kWarpSize, 0); }

// This warp's number in a block whose later warps have more to do. It is rotated from block to
// block, so that the busy warps of a multiprocessor do not all share one scheduler.
template <int kWarps>
__forceinline__ int RotatedWarp() {
  return (Warp() + (blockIdx.x * 2654435761U >> 16)) % kWarps;
}

}  // namespace linalgd::core::batched
