// Running sums and products. Bound by memory: every element is read once and written once.
#pragma once

#include "core/cuda/ops/compiled/tiles.cuh"
#include "core/cuda/runtime/indexer.cuh"
#include "core/ops/reducers.h"

namespace linalgd::core::kernels {

// A thread walks a whole line.
template <ReduceKind kKind, typename In, typename Computing, typename Out>
struct ScanLines {
  using Args = ScanArgs;
  using Reducer = functions::Reducer<kKind, Computing>;

  static __forceinline__ void Run(const Args& args) {
    const int64_t line = FirstIndex();
    if (line >= args.outer * args.inner) return;
    const int64_t first = line / args.inner * args.length * args.inner + line % args.inner;
    const In* __restrict__ const in = reinterpret_cast<const In*>(args.in) + first;
    Out* __restrict__ const out = reinterpret_cast<Out*>(args.out) + first;
    auto state = Reducer::Empty();
    for (int64_t from = 0; from < args.length; from += kBatch) {
      In loaded[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i)
        loaded[i] = in[min(static_cast<long long>(from + i), args.length - 1LL) * args.inner];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        state = Reducer::Merge(state, Reducer::Of(Cast<Computing>(loaded[i]), 0));
        if (from + i < args.length) out[(from + i) * args.inner] = Cast<Out>(state);
      }
    }
  }

  static constexpr int kBatch = 8;
};

// For rows. A block owns a tile, a warp a stretch of it, and a thread one pack in each round.
template <ReduceKind kKind, typename In, typename Computing, typename Out, int kRounds>
struct ScanTiles {
  using Args = ScanArgs;
  using Reducer = functions::Reducer<kKind, Computing>;
  using State = typename Reducer::State;

  static constexpr int kPack = 16 / sizeof(Out);
  static constexpr int kTile = Tiles::kThreads * kRounds * kPack;
  static constexpr int kTilesAhead = 64;

  static __forceinline__ void Run(const Args& args) {
    const int64_t tile = TakeTile(args.tiles);
    const unsigned tiles_per_row = (args.length + kTile - 1) / kTile;
    const int64_t earlier = static_cast<unsigned>(tile) % tiles_per_row;
    const int lane = threadIdx.x % kWarp;
    const int own = (threadIdx.x / kWarp * kRounds * kWarp + lane) * kPack;
    const int64_t first =
        static_cast<unsigned>(tile) / tiles_per_row * args.length + earlier * kTile;
    const int count = min(static_cast<long long>(args.length - earlier * kTile), 1LL * kTile);
    const In* const in = reinterpret_cast<const In*>(args.in) + first + own;
    Out* const out = reinterpret_cast<Out*>(args.out) + first + own;
    const bool whole = count == kTile &&
                       reinterpret_cast<uint64_t>(in) % sizeof(Pack<In, kPack>) == 0 &&
                       reinterpret_cast<uint64_t>(out) % 16 == 0;

    // What lies past the end changes only totals that nobody needs.
    Pack<In, kPack> packs[kRounds] = {};
    Move(
        whole, count - own,
        [&](int r) {
          packs[r] = *reinterpret_cast<const Pack<In, kPack>*>(in + r * kWarp * kPack);
        },
        [&](int r, int i) { packs[r].at[i] = in[r * kWarp * kPack + i]; });

    // Keeps the memory busy while blocks wait, and so shortens the waits of later ones.
    if (earlier + kTilesAhead + 1 < tiles_per_row) {
      const auto* const ahead = reinterpret_cast<const char*>(in - own + kTilesAhead * kTile);
      for (int at = threadIdx.x * 128; at < kTile * sizeof(In); at += Tiles::kThreads * 128)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(ahead + at));
    }

    State befores[kRounds];
    State of_warp = Reducer::Empty();
#pragma unroll
    for (int r = 0; r < kRounds; ++r) {
      State total = Of(packs[r].at[0]);
#pragma unroll
      for (int i = 1; i < kPack; ++i) total = Reducer::Merge(total, Of(packs[r].at[i]));
#pragma unroll
      for (int distance = 1; distance < kWarp; distance *= 2) {
        const State other =
            Shuffled(total, [&](uint32_t word) { return __shfl_up_sync(~0u, word, distance); });
        if (lane >= distance) total = Reducer::Merge(other, total);
      }
      const State previous =
          Shuffled(total, [&](uint32_t word) { return __shfl_sync(~0u, word, lane + kWarp - 1); });
      befores[r] = lane == 0 ? of_warp : Reducer::Merge(of_warp, previous);
      of_warp = Reducer::Merge(of_warp, Shuffled(total, [](uint32_t word) {
                                 return __shfl_sync(~0u, word, kWarp - 1);
                               }));
    }

    const State before = RunningTotal<Reducer>::BeforeWarp(args.tiles, tile, earlier, of_warp);
    // Or the compiler would keep the widened elements meanwhile, in twice the registers.
    if constexpr (sizeof(In) < sizeof(State) && sizeof(packs[0]) >= 4) {
#pragma unroll
      for (int i = 0; i < sizeof(packs) / 4; ++i)
        asm volatile("" : "+r"(reinterpret_cast<uint32_t*>(packs)[i]));
    }
    Pack<Out, kPack> results[kRounds];
#pragma unroll
    for (int r = 0; r < kRounds; ++r) {
      State total = Reducer::Merge(before, befores[r]);
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        total = Reducer::Merge(total, Of(packs[r].at[i]));
        results[r].at[i] = Cast<Out>(total);
      }
    }
    Move(
        whole, count - own,
        [&](int r) { *reinterpret_cast<Pack<Out, kPack>*>(out + r * kWarp * kPack) = results[r]; },
        [&](int r, int i) { out[r * kWarp * kPack + i] = results[r].at[i]; });
  }

  static __forceinline__ State Of(In x) { return Reducer::Of(Cast<Computing>(x), 0); }

  // Moves this thread's packs, or else those of their elements that lie within `left`.
  template <typename OfPack, typename OfElement>
  static __forceinline__ void Move(bool whole, int left, OfPack pack, OfElement element) {
    if (whole) {
#pragma unroll
      for (int r = 0; r < kRounds; ++r) pack(r);
      return;
    }
#pragma unroll
    for (int at = 0; at < kRounds * kPack; ++at) {
      if (at / kPack * kWarp * kPack + at % kPack < left) element(at / kPack, at % kPack);
    }
  }
};

}  // namespace linalgd::core::kernels
