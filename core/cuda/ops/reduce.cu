// Reductions. A thread folds every so-many-th element of one output, in f64, and the threads of a
// block that share an output merge through a fixed tree. Bound by memory.
#include "core/cuda/ops/compiled/float_sums.cuh"
#include "core/cuda/ops/compiled/reduce_thread.cuh"
#include "core/cuda/ops/reduce.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = ReducePass::kThreads;
// Aiming at more, the compiler saves registers by issuing a thread's loads one after another.
// A second pass has few blocks, and fetches all its partials at once.
template <typename T>
constexpr int kBlocksPerMultiprocessor = std::is_same_v<T, Partial> ? 1 : 4;
template <typename T>
constexpr int kStridedLoads = std::is_same_v<T, Partial> ? 16 : 8;

constexpr int kShortLoads = 16;

// The maximum of sign * x.
struct Extremum {
  static constexpr int kWords = 1;

  __device__ Partial Empty() const { return {{-HUGE_VAL}}; }
  __device__ void Add(Partial& most, const Partial& other) const {
    const double x = other.words[0];
    if (x > most.words[0] || x != x) most.words[0] = x;
  }
  __device__ void Add(Partial& most, double x) const { Add(most, Partial{{sign * x}}); }
  __device__ double Result(const Partial& most, const ReduceTarget&) const {
    return sign * most.words[0];
  }

  double sign;
};

template <typename Op, typename T>
__device__ void Fold(const Op& op, Partial& state, const T& x) {
  if constexpr (std::is_same_v<T, Partial>) {
    op.Add(state, x);
  } else {
    op.Add(state, Widen(x));
  }
}

// Folds `kCount` packs, at address(first), address(first + step) and so on, all loaded at once.
template <typename Unit, int kCount, typename Op, typename Address>
__device__ void FoldAtOnce(const Op& op, Partial& state, int64_t first, int64_t step,
                           const Address& address) {
  Unit units[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    units[i] = *reinterpret_cast<const Unit*>(address(first + i * step));
  }
#pragma unroll
  for (const Unit& unit : units) {
#pragma unroll
    for (const auto& x : unit.values) Fold(op, state, x);
  }
}

// The same for all of them before `end`, several loads at a time.
template <typename Unit, int kUnroll, typename Op, typename Address>
__device__ void FoldStrided(const Op& op, Partial& state, int64_t first, int64_t step, int64_t end,
                            const Address& address) {
  int64_t index = first;
#pragma unroll 1
  for (; index + (kUnroll - 1) * step < end; index += kUnroll * step) {
    FoldAtOnce<Unit, kUnroll>(op, state, index, step, address);
  }
  // Short rows are all rest.
  if constexpr (kUnroll > 1) FoldStrided<Unit, kUnroll / 2>(op, state, index, step, end, address);
}

// As FoldStrided, but the loads that a block has in flight lie side by side.
template <typename Unit, int kUnroll, typename Op, typename Address>
__device__ void FoldTiles(const Op& op, Partial& state, const ReducePass& pass, int split, int lane,
                          int64_t end, const Address& address) {
  const int tile = kUnroll * pass.lanes;
  int64_t index = static_cast<int64_t>(split) * tile + lane;
#pragma unroll 1
  for (; index + tile - pass.lanes < end; index += static_cast<int64_t>(pass.splits) * tile) {
    FoldAtOnce<Unit, kUnroll>(op, state, index, pass.lanes, address);
  }
  FoldStrided<Unit, kUnroll / 2>(op, state, index, pass.lanes, end, address);
}

__device__ void StoreResult(const ReduceTarget& target, int64_t index, double result) {
  if (target.format.family == NumberFormat::kBrainFloat) {
    reinterpret_cast<BFloat16*>(target.out)[index] = Narrow<BFloat16>(result);
  } else if (target.format.bytes == 2) {
    reinterpret_cast<Float16*>(target.out)[index] = Narrow<Float16>(result);
  } else if (target.format.bytes == 4) {
    reinterpret_cast<float*>(target.out)[index] = Narrow<float>(result);
  } else {
    reinterpret_cast<double*>(target.out)[index] = result;
  }
}

template <typename Op, typename T, bool kPacked>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor<T>)
    ReduceKernel(const __grid_constant__ ReducePass pass, const ReduceTarget target, const Op op) {
  const ReduceThread me(pass);
  const auto at = Locate<2>(pass.kept, me.output);

  FollowPreviousKernel();
  Partial state = op.Empty();
  if (me.output < pass.outputs) {
    const std::byte* const in = pass.in + at.of[0];
    if constexpr (kPacked) {
      constexpr int kPack = ElementwisePlan::kPackBytes / sizeof(T);
      const T* const x = reinterpret_cast<const T*>(in);
      const int head = (0 - reinterpret_cast<uint64_t>(x)) / sizeof(T) % kPack;
      const int64_t packs = (pass.length - head) / kPack;
      FoldTiles<Pack<T, kPack>, 8>(op, state, pass, me.split, me.lane, packs,
                                   [&](int64_t i) { return x + head + i * kPack; });
      FoldStrided<Pack<T, 1>, 1>(op, state, me.first, me.step, pass.length - packs * kPack,
                                 [&](int64_t i) { return x + (i < head ? i : i + packs * kPack); });
    } else if (pass.reduced.rank == 1) {
      FoldStrided<Pack<T, 1>, kStridedLoads<T>>(
          op, state, me.first, me.step, pass.length,
          [&](int64_t i) { return in + i * pass.reduced.strides[0][0]; });
    } else {
      FoldStrided<Pack<T, 1>, 4>(op, state, me.first, me.step, pass.length,
                                 [&](int64_t i) { return in + Locate<1>(pass.reduced, i).of[0]; });
    }
  }

  __shared__ double tree[Op::kWords][kThreads];
  me.MergeLanes(
      [&](unsigned slot) {
        for (int i = 0; i < Op::kWords; ++i) tree[i][slot] = state.words[i];
      },
      [&](unsigned slot) {
        Partial other = {};
        for (int i = 0; i < Op::kWords; ++i) other.words[i] = tree[i][slot];
        op.Add(state, other);
      });
  if (me.lane != 0 || me.output >= pass.outputs) return;
  const int64_t index = pass.first_output + at.of[1];
  if (pass.splits > 1) {
    pass.partials[index * pass.splits + me.split] = state;
  } else {
    StoreResult(target, index, op.Result(state, target));
  }
}

// For many outputs of at most kMost elements each. A thread owns several, and loads them all at
// once.
template <typename Op, typename T, int kMost>
__global__ void __launch_bounds__(kThreads)
    ShortReduceKernel(const __grid_constant__ ReducePass pass, const ReduceTarget target,
                      const Op op) {
  constexpr int kOutputs = kShortLoads / kMost;
  const int length = pass.length;
  const int64_t step = pass.reduced.strides[0][0];
  T elements[kOutputs][kMost];
  int64_t places[kOutputs];
#pragma unroll
  for (int o = 0; o < kOutputs; ++o) {
    const auto at =
        Locate<2>(pass.kept, min(FirstIndex(kOutputs) + o * kThreads, pass.outputs - 1));
    places[o] = pass.first_output + at.of[1];
#pragma unroll
    for (int i = 0; i < kMost; ++i) {
      if (i <= kMost / 2 || i < length)
        elements[o][i] = *reinterpret_cast<const T*>(pass.in + at.of[0] + i * step);
    }
  }
#pragma unroll
  for (int o = 0; o < kOutputs; ++o) {
    Partial state = op.Empty();
#pragma unroll
    for (int i = 0; i < kMost; ++i) {
      if (i <= kMost / 2 || i < length) Fold(op, state, elements[o][i]);
    }
    if (FirstIndex(kOutputs) + o * kThreads < pass.outputs) {
      reinterpret_cast<T*>(target.out)[places[o]] = Narrow<T>(op.Result(state, target));
    }
  }
}

template <int kMost, typename T, typename Op>
cudaError_t LaunchShort(cudaStream_t queue, const ReducePass& pass, const ReduceTarget& target,
                        const Op& op) {
  const Grid grid = {CeilDiv(pass.outputs, kThreads * kShortLoads / kMost), kThreads};
  return Launch<ShortReduceKernel<Op, T, kMost>>(grid, queue, pass, target, op);
}

template <typename T, typename Op>
cudaError_t LaunchWith(cudaStream_t queue, const ReducePass& pass, const ReduceTarget& target,
                       const Op& op) {
  const Grid grid = {.blocks = CeilDiv(pass.outputs, kThreads / pass.lanes) * pass.splits,
                     .threads = kThreads,
                     .early = pass.early};
  if constexpr (std::is_floating_point_v<T>) {
    if (pass.reduced.rank == 1 && pass.length >= 2 && pass.length <= 8) {
      return (pass.length == 2   ? LaunchShort<2, T, Op>
              : pass.length <= 4 ? LaunchShort<4, T, Op>
                                 : LaunchShort<8, T, Op>)(queue, pass, target, op);
    }
  }
  if constexpr (!std::is_same_v<T, Partial>) {
    if (pass.packed) return Launch<ReduceKernel<Op, T, true>>(grid, queue, pass, target, op);
  }
  return Launch<ReduceKernel<Op, T, false>>(grid, queue, pass, target, op);
}

}  // namespace

template <typename T>
cudaError_t LaunchReduce(cudaStream_t queue, const ReducePass& pass, const ReduceTarget& target) {
  switch (target.kind) {
    case ReduceKind::kSum:
    case ReduceKind::kMean:
      return LaunchWith<T>(queue, pass, target, Sum());
    case ReduceKind::kMin:
      return LaunchWith<T>(queue, pass, target, Extremum{-1});
    case ReduceKind::kMax:
      return LaunchWith<T>(queue, pass, target, Extremum{1});
    case ReduceKind::kNorm:
      return LaunchWith<T>(queue, pass, target, Norm());
    case ReduceKind::kProd:
    case ReduceKind::kArgmin:
    case ReduceKind::kArgmax:
      break;
  }
  return cudaErrorInvalidValue;
}

template cudaError_t LaunchReduce<Float16>(cudaStream_t, const ReducePass&, const ReduceTarget&);
template cudaError_t LaunchReduce<BFloat16>(cudaStream_t, const ReducePass&, const ReduceTarget&);
template cudaError_t LaunchReduce<float>(cudaStream_t, const ReducePass&, const ReduceTarget&);
template cudaError_t LaunchReduce<double>(cudaStream_t, const ReducePass&, const ReduceTarget&);
template cudaError_t LaunchReduce<Partial>(cudaStream_t, const ReducePass&, const ReduceTarget&);

}  // namespace linalgd::core::kernels
