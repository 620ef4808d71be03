// The reductions of core/ops/reducers.h. As in reduce.cu, a thread folds every so-many-th element
// or pack of one output, and the threads of a block that share an output merge through a fixed
// tree. Bound by memory.
#pragma once

#include "core/cuda/ops/compiled/element.cuh"
#include "core/cuda/ops/compiled/reduce_thread.cuh"
#include "core/cuda/ops/plans.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/ops/reducers.h"

namespace linalgd::core::kernels {

template <ReduceKind kKind, typename In, typename Computing, typename Out, bool kPacked,
          bool kOfPartials>
struct Fold {
  using Args = FoldArgs;
  using Reducer = functions::Reducer<kKind, Computing>;
  using State = typename Reducer::State;
  static_assert(sizeof(State) <= sizeof(Partial));

  static __forceinline__ void Run(const Args& args) {
    const ReducePass& pass = args.pass;
    const ReduceThread me(pass);
    const auto at = Locate<2>(pass.kept, me.output);
    State state = Reducer::Empty();
    if (me.output < pass.outputs) state = Share(pass, pass.in + at.of[0], me.first, me.step);

    __shared__ State tree[ReducePass::kThreads];
    me.MergeLanes([&](unsigned slot) { tree[slot] = state; },
                  [&](unsigned slot) { state = Reducer::Merge(state, tree[slot]); });
    if (me.lane != 0 || me.output >= pass.outputs) return;
    const int64_t index = pass.first_output + at.of[1];
    if (pass.splits > 1) {
      memcpy(&pass.partials[index * pass.splits + me.split], &state, sizeof(State));
    } else {
      reinterpret_cast<Out*>(args.out)[index] = Cast<Out>(Reducer::Result(state));
    }
  }

  static __forceinline__ State Of(In x, int64_t place) {
    return Reducer::Of(Cast<Computing>(x), place);
  }

  // Of the elements or packs `first`, first + step and so on.
  static __forceinline__ State Share(const ReducePass& pass, const std::byte* in, int64_t first,
                                     int64_t step) {
    State state = Reducer::Empty();
    if constexpr (kPacked) {
      constexpr int kPack = 16 / sizeof(In);
      const In* const x = reinterpret_cast<const In*>(in);
      const int head = (0 - reinterpret_cast<uint64_t>(x)) / sizeof(In) % kPack;
      const int64_t packs = (pass.length - head) / kPack;
#pragma unroll 4
      for (int64_t p = first; p < packs; p += step) {
        const auto pack = reinterpret_cast<const Pack<In, kPack>*>(x + head)[p];
        state = Reducer::Merge(state, OfPack(pack, head + p * kPack));
      }
      for (int64_t i = first; i < pass.length - packs * kPack; i += step) {
        const int64_t place = i < head ? i : i + packs * kPack;
        state = Reducer::Merge(state, Of(x[place], place));
      }
    } else {
#pragma unroll 4
      for (int64_t i = first; i < pass.length; i += step) {
        const std::byte* const x = in + Locate<1>(pass.reduced, i).of[0];
        State next;
        if constexpr (kOfPartials)
          memcpy(&next, reinterpret_cast<const Partial*>(x), sizeof(State));
        else
          next = Of(*reinterpret_cast<const In*>(x), i);
        state = Reducer::Merge(state, next);
      }
    }
    return state;
  }

  template <int kPack>
  static __forceinline__ State OfPack(const Pack<In, kPack>& pack, int64_t place) {
    if constexpr (kKind == ReduceKind::kSum && kIsSame<In, element_bool>) {
      // Four at a time, since every mask is counted.
      uint32_t words[4];
      memcpy(words, &pack, sizeof(words));
      int count = 0;
#pragma unroll
      for (const uint32_t word : words)
        count += __popc((word | ((word & 0x7f7f7f7f) + 0x7f7f7f7f)) & 0x80808080);
      return count;
    } else {
      State state = Of(pack.at[0], place);
#pragma unroll
      for (int i = 1; i < kPack; ++i) state = Reducer::Merge(state, Of(pack.at[i], place + i));
      return state;
    }
  }
};

}  // namespace linalgd::core::kernels
