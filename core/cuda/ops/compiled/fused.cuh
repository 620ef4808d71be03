// The map and the reduction of an expression. Threads own what they own in map.cuh and fold.cuh,
// except that a reduction reads no packs. Bound by memory, or for a long expression by arithmetic.
//
// fused/sources.cc writes each expression as a type F, which has:
//   kInputs, and Result, an element type;
//   Operands<kPack>, a pack of each input;
//   Load(operands, inputs, at), where at[i] is in bytes from the start of input i;
//   Extras<kPack>, a pack of each extra result;
//   Store(extras, args, at), where at is in elements;
//   Apply(operands, i, inputs, extras), the result for element i of the packs.
//
// A small step takes less time than its launch. So these kernels are launched while the one before
// them runs, and wait for it themselves.
#pragma once

#include "core/cuda/ops/compiled/element.cuh"
#include "core/cuda/ops/compiled/float_sums.cuh"
#include "core/cuda/ops/compiled/fused_args.cuh"
#include "core/cuda/ops/compiled/reduce_thread.cuh"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/ops/reducers.h"

namespace linalgd::core::kernels {

using functions::Function;

template <typename T, int kPack>
__forceinline__ void Fetch(Pack<T, kPack>& pack, const FusedInputs& inputs, int input, int64_t at) {
  const std::byte* const address = inputs.in[input] + at;
  if (kPack > 1 && (inputs.repeats >> input & 1) != 0) {
    for (T& x : pack.at) x = *reinterpret_cast<const T*>(address);
  } else {
    pack = *reinterpret_cast<const Pack<T, kPack>*>(address);
  }
}

template <typename T, int kPack>
__forceinline__ void Put(const Pack<T, kPack>& pack, std::byte* out, int64_t at) {
  *reinterpret_cast<Pack<T, kPack>*>(reinterpret_cast<T*>(out) + at) = pack;
}

template <typename T>
__forceinline__ T ConstantOf(const FusedInputs& inputs, int place) {
  const FusedInputs::Constant constant = inputs.constants[place];
  T x;
  memcpy(&x, &constant, sizeof(T));
  return x;
}

template <int kRank>
struct IndexFor {
  using Type = int;
};
template <>
struct IndexFor<FusedLoops::kAnyLoops> {
  using Type = int64_t;
};

// Where each operand is, in loops of rank kRank or in kAnyLoops.
template <int kOperands, int kRank>
struct Cursor {
  using Index = typename IndexFor<kRank>::Type;

  // Moved on to where `loops` are at `index`.
  template <int kOwnRank = kRank>
  __forceinline__ Cursor Advanced(const FusedLoops& loops, Index index) const {
    Cursor cursor = *this;
    const auto move = [&](int axis, Index steps) {
#pragma unroll
      for (int i = 0; i < kOperands; ++i) cursor.of[i] += steps * Index(loops.strides[i][axis]);
    };
    if constexpr (kOwnRank == FusedLoops::kAnyLoops) {
#pragma unroll 1
      for (int axis = 0; axis < loops.rank - 1; ++axis)
        move(axis, Split(index, loops.extents[axis]));
      move(loops.rank - 1, index);
    } else {
#pragma unroll
      for (int axis = 0; axis < kOwnRank - 1; ++axis) move(axis, Split(index, loops.extents[axis]));
      move(kOwnRank - 1, index);
    }
    return cursor;
  }

  Index of[kOperands];
};

template <typename F, int kPack, int kSteps, int kRank>
struct FusedMap {
  using Args = FusedMapArgs;
  using Result = typename F::Result;
  using At = Cursor<F::kInputs + 1, kRank>;
  using Index = typename At::Index;

  static __forceinline__ void Run(const Args& args) {
    const Index first = FirstIndex(kSteps);
    const Index count = args.count;
    typename F::template Operands<kPack> operands[kSteps];
    Index places[kSteps];
    FollowPreviousKernel();
#pragma unroll
    for (int s = 0; s < kSteps; ++s) {
      if (first + s * Args::kThreads >= count) break;
      const At at = At{}.Advanced(args.loops, first + s * Args::kThreads);
      F::Load(operands[s], args.inputs, at.of);
      places[s] = at.of[F::kInputs];
    }
#pragma unroll
    for (int s = 0; s < kSteps; ++s) {
      if (first + s * Args::kThreads >= count) break;
      Pack<Result, kPack> results;
      typename F::template Extras<kPack> extras;
#pragma unroll
      for (int i = 0; i < kPack; ++i) results.at[i] = F::Apply(operands[s], i, args.inputs, extras);
      Put(results, args.out, places[s]);
      F::Store(extras, args, places[s]);
    }
  }
};

// A reduction of core/ops/reducers.h. Its states are those that fold.cuh merges.
template <ReduceKind kKind, typename Computing, typename Out>
struct PlainFolder {
  using Reducer = functions::Reducer<kKind, Computing>;
  using State = typename Reducer::State;

  static __forceinline__ State Empty() { return Reducer::Empty(); }
  template <typename T>
  static __forceinline__ void Add(State& state, T x, int64_t place) {
    state = Reducer::Merge(state, Reducer::Of(Cast<Computing>(x), place));
  }
  static __forceinline__ void Merge(State& state, State other) {
    state = Reducer::Merge(state, other);
  }
  static __forceinline__ Out Result(State state, int64_t /*length*/) {
    return Cast<Out>(Reducer::Result(state));
  }
};

// A sum, a mean or a norm of floats. Its states are those that reduce.cu merges.
template <typename Op, bool kDivides, typename Computing, typename Out>
struct FloatFolder {
  using State = Partial;
  struct Target {
    struct {
      int bytes;
    } format;
    double divisor;
  };

  static __forceinline__ State Empty() { return Op().Empty(); }
  template <typename T>
  static __forceinline__ void Add(State& state, T x, int64_t /*place*/) {
    Op().Add(state, Cast<Computing>(x));
  }
  static __forceinline__ void Merge(State& state, State other) { Op().Add(state, other); }
  static __forceinline__ Out Result(State state, int64_t length) {
    const Target target = {{sizeof(Out)}, kDivides ? static_cast<double>(length) : 1};
    return Cast<Out>(Op().Result(state, target));
  }
};

// Either both ranks are kAnyLoops, or neither.
template <typename F, typename Folder, int kSteps, int kKeptRank, int kReducedRank>
struct FusedFold {
  using Args = FusedFoldArgs;
  using State = typename Folder::State;
  using At = Cursor<F::kInputs + 1, kReducedRank>;
  using Index = typename At::Index;
  static_assert(sizeof(State) <= sizeof(Partial));

  static __forceinline__ void Run(const Args& args) {
    const ReduceThread me(args);
    const At at = At{}.template Advanced<kKeptRank>(args.kept, min(me.output, args.outputs - 1));
    State state = Folder::Empty();
    FollowPreviousKernel();
    if (me.output < args.outputs) AddShare(state, args, at, me.first, me.step);

    __shared__ State tree[ReducePass::kThreads];
    me.MergeLanes([&](unsigned slot) { tree[slot] = state; },
                  [&](unsigned slot) { Folder::Merge(state, tree[slot]); });
    if (me.lane != 0 || me.output >= args.outputs) return;
    const int64_t index = at.of[F::kInputs];
    if (args.splits > 1) {
      memcpy(&args.partials[index * args.splits + me.split], &state, sizeof(State));
    } else {
      auto result = Folder::Result(state, args.length);
      reinterpret_cast<decltype(result)*>(args.out)[index] = result;
    }
  }

  // Adds the elements `first`, first + step and so on, with kSteps of them in flight.
  static __forceinline__ void AddShare(State& state, const Args& args, const At& start, Index first,
                                       Index step) {
    const Index length = args.length;
#pragma unroll 1
    for (Index i = first; i < length; i += kSteps * step) {
      typename F::template Operands<1> operands[kSteps];
#pragma unroll
      for (int s = 0; s < kSteps; ++s) {
        if (i + s * step >= length) break;
        F::Load(operands[s], args.inputs, start.Advanced(args.reduced, i + s * step).of);
      }
#pragma unroll
      for (int s = 0; s < kSteps; ++s) {
        if (i + s * step >= length) break;
        typename F::template Extras<1> none;
        Folder::Add(state, F::Apply(operands[s], 0, args.inputs, none), i + s * step);
      }
    }
  }
};

}  // namespace linalgd::core::kernels
