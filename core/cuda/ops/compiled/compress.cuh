// The elements under a mask, in one pass. A block owns a tile, a warp a stretch of it, and a thread
// one element in each round. It loads the elements only once it knows their places, so that it
// waits with few registers and many blocks hide that wait. Bound by memory.
#pragma once

#include "core/cuda/ops/compiled/tiles.cuh"
#include "core/ops/reducers.h"

namespace linalgd::core::kernels {

template <int kBytes>
struct Word {
  using Type = Pack<uint32_t, kBytes / 4>;
};
template <>
struct Word<1> {
  using Type = uint8_t;
};
template <>
struct Word<2> {
  using Type = uint16_t;
};

template <int kBytes, bool kPlaces>
struct Compress {
  using Args = CompressArgs;
  using Element = typename Word<kBytes>::Type;

  static constexpr int kRounds = Args::kRounds;
  static constexpr int kAtOnce = 8;

  static __forceinline__ void Run(const Args& args) {
    const int64_t tile = TakeTile(args.tiles);
    const int lane = threadIdx.x % kWarp;
    const int64_t first = (tile * kTileWarps + threadIdx.x / kWarp) * kRounds * kWarp + lane;
    const int left = min(static_cast<long long>(args.length - first), 1LL * kRounds * kWarp);
    uint8_t flags[kRounds];
#pragma unroll
    for (int r = 0; r < kRounds; ++r)
      flags[r] = r * kWarp < left ? args.mask[first + r * kWarp] : 0;
    unsigned kept = 0;
#pragma unroll
    for (int r = 0; r < kRounds; ++r) kept |= static_cast<unsigned>(flags[r] != 0) << r;
    int count = __popc(kept);
#pragma unroll
    for (int half = kWarp / 2; half > 0; half /= 2) count += __shfl_xor_sync(~0u, count, half);

    using Counter = functions::Reducer<ReduceKind::kSum, int64_t>;
    const int64_t before = RunningTotal<Counter>::BeforeWarp(args.tiles, tile, tile, count);
    if (tile == gridDim.x - 1 && threadIdx.x == Tiles::kThreads - 1) *args.found = before + count;
    // A count that is too small is refused afterwards.
    if (before + count > args.room) return;
    Element* const out = reinterpret_cast<Element*>(args.out) + before;
    const Element* in = reinterpret_cast<const Element*>(args.in) + first;
    int done = 0;
#pragma unroll 1
    for (int from = 0; from < kRounds; from += kAtOnce, kept >>= kAtOnce, in += kAtOnce * kWarp) {
      Element elements[kAtOnce];
#pragma unroll
      for (int r = 0; r < kAtOnce; ++r) {
        if constexpr (kPlaces) {
          const int64_t place = first + (from + r) * kWarp;
          memcpy(&elements[r], &place, sizeof(place));
        } else if (kept >> r & 1) {
          elements[r] = in[r * kWarp];
        }
      }
#pragma unroll
      for (int r = 0; r < kAtOnce; ++r) {
        const bool keeps = kept >> r & 1;
        const unsigned keepers = __ballot_sync(~0u, keeps);
        if (keeps) out[done + __popc(keepers & ((1u << lane) - 1))] = elements[r];
        done += __popc(keepers);
      }
    }
  }
};

}  // namespace linalgd::core::kernels
