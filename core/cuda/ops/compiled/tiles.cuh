// How the tiles of a one-pass scan learn the total of those before them.
//
// Each posts its own total, and later its running total. A tile takes the nearest running total
// that it can see, and adds the own totals after that in their order. So every running total is the
// same chain of additions, whichever tiles happened to be ready, and floats get the same bits on
// every run. Blocks take their tiles from a counter, so one only waits for a block that is running.
#pragma once

#include "core/cuda/ops/compiled/element.cuh"
#include "core/cuda/ops/plans.h"

namespace linalgd::core::kernels {

inline constexpr int kWarp = 32;
inline constexpr int kTileWarps = Tiles::kThreads / kWarp;

// For all threads.
__forceinline__ int64_t TakeTile(const Tiles& tiles) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(tiles.tickets, 1);
  __syncthreads();
  return ticket;
}

template <typename Reducer>
class RunningTotal {
 public:
  using State = typename Reducer::State;

  // For all threads, each with the total of its warp. Gives the total of all before that warp. The
  // tile has `earlier` ones before it in its row.
  static __forceinline__ State BeforeWarp(const Tiles& tiles, int64_t tile, int64_t earlier,
                                          State of_warp) {
    __shared__ State of_warps[kTileWarps];
    __shared__ State before_tile;
    const int warp = threadIdx.x / kWarp;
    if (threadIdx.x % kWarp == 0) of_warps[warp] = of_warp;
    __syncthreads();
    State within = Reducer::Empty();
    State own = Reducer::Empty();
#pragma unroll
    for (int i = 0; i < kTileWarps; ++i) {
      if (i == warp) within = own;
      own = Reducer::Merge(own, of_warps[i]);
    }
    if (threadIdx.x == 0)
      Post(tiles, tile, earlier == 0 ? TileWord::kRunningTotal : TileWord::kOwnTotal, own);
    if (earlier == 0) return within;

    const State before = LookBack(tiles, tile, earlier);
    if (threadIdx.x == 0) {
      Post(tiles, tile, TileWord::kRunningTotal, Reducer::Merge(before, own));
      before_tile = before;
    }
    __syncthreads();
    return Reducer::Merge(before_tile, within);
  }

 private:
  static constexpr int kWords = sizeof(State) / 8;
  static_assert(kWords <= Tiles::kMostWords);

  static __forceinline__ void Post(const Tiles& tiles, int64_t tile, uint64_t state, State value) {
    uint64_t bits[kWords];
    memcpy(bits, &value, sizeof(State));
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      asm volatile(
          "st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(tiles.words + tile * kWords + i),
          "l"(state), "l"(bits[i])
          : "memory");
    }
  }

  // kNothing also if the words are not of one posting.
  static __forceinline__ uint64_t Peek(const Tiles& tiles, int64_t tile, State& value) {
    uint64_t states[kWords];
    uint64_t bits[kWords];
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
                   : "=l"(states[i]), "=l"(bits[i])
                   : "l"(tiles.words + tile * kWords + i)
                   : "memory");
    }
    memcpy(&value, bits, sizeof(State));
    return states[0] == states[kWords - 1] ? states[0] : TileWord::kNothing;
  }

  // Each thread watches one earlier tile, the nearest first. Thread 0 gets the answer.
  static __forceinline__ State LookBack(const Tiles& tiles, int64_t tile, int64_t earlier) {
    __shared__ State seen[Tiles::kThreads];
    // For each warp, the lanes that see a running total, and those that see nothing yet.
    __shared__ uint2 findings[2][kTileWarps];
    uint64_t state = threadIdx.x < earlier ? TileWord::kNothing : TileWord::kOwnTotal;
    State value = Reducer::Empty();
    int nearest = -1;
    for (int poll = 0; nearest < 0; ++poll) {
      if (poll == tiles.limit.polls) {
        tiles.limit.Report();
        return Reducer::Empty();
      }
      if (poll > 0) __nanosleep(200);
      if (threadIdx.x < earlier && state != TileWord::kRunningTotal)
        state = Peek(tiles, tile - 1 - threadIdx.x, value);
      const uint2 lanes = {__ballot_sync(~0u, state == TileWord::kRunningTotal),
                           __ballot_sync(~0u, state == TileWord::kNothing)};
      if (threadIdx.x % kWarp == 0) findings[poll % 2][threadIdx.x / kWarp] = lanes;
      __syncthreads();
      for (int warp = 0; warp < kTileWarps; ++warp) {
        const uint2 found = findings[poll % 2][warp];
        if ((found.x | found.y) == 0) continue;
        const int lane = __ffs(found.x | found.y) - 1;
        if (found.x >> lane & 1) nearest = warp * kWarp + lane;
        break;
      }
    }
    seen[threadIdx.x] = value;
    __syncthreads();
    State total = seen[nearest];
    if (threadIdx.x == 0) {
#pragma unroll 8
      for (int i = nearest - 1; i >= 0; --i) total = Reducer::Merge(total, seen[i]);
    }
    return total;
  }
};

}  // namespace linalgd::core::kernels
