// Plans a reduction: how its threads are laid over the outputs and along the reduced axes. The plan
// depends on the view alone, so the same view sums in the same order.

#include "core/cuda/ops/reduce.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/cuda/jit/jit.h"
#include "core/cuda/ops/compiled/sources.h"
#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/fused/plans.h"
#include "core/cuda/ops/fused/sources.h"
#include "core/cuda/ops/loops.h"
#include "core/cuda/runtime/cuda_status.h"

namespace linalgd::core {
namespace {

using kernels::CeilDiv;
using kernels::Partial;
using kernels::ReducePass;

// Outputs are split until the blocks fill an H100 or H200 once (twice if their loads are narrow),
// or a thread would have fewer than kLoadsPerThread. A mean of 1 GiB: 0.255 ms, and 0.264 with
// 4,096.
constexpr int64_t kOneWave = 528;
constexpr int64_t kLoadsPerThread = 16;
constexpr int64_t kShortestPacked = 64;

int PowerOfTwoFrom(int64_t least, int limit) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(least, 1, limit)));
}

// The axes of `layout` from `first` up to `end`.
Layout Axes(const Layout& layout, int first, int end) {
  return {0,
          {layout.shape.begin() + first, layout.shape.begin() + end},
          {layout.strides.begin() + first, layout.strides.begin() + end}};
}

ReducePass PlanFirstPass(const View& x, int kept_rank) {
  const int64_t size = x.dtype.size();
  const Layout kept_axes = Axes(x.layout, 0, kept_rank);
  const Layout reduced_axes = Axes(x.layout, kept_rank, x.layout.rank());
  const Layout results = Layout::Contiguous(kept_axes.shape);
  const Loops kept = Loops::Over({{&kept_axes, size}, {&results, 1}});
  const Loops reduced = Loops::Over({{&reduced_axes, size}});

  ReducePass pass = {.in = x.data() + kept.offsets[0] + reduced.offsets[0],
                     .kept = kept.ToIndexer(),
                     .first_output = kept.offsets[1],
                     .reduced = reduced.ToIndexer(),
                     .outputs = kept.count(),
                     .length = reduced.count()};
  const int64_t step = reduced.axes[0].strides[0];
  pass.lanes_adjacent = pass.outputs == 1 || step <= kept.axes[0].strides[0];
  pass.packed = pass.lanes_adjacent && reduced.axes.size() == 1 && step == size &&
                pass.length >= kShortestPacked;
  const int64_t loads =
      pass.packed ? pass.length * size / kernels::ElementwisePlan::kPackBytes : pass.length;
  pass.lanes = PowerOfTwoFrom(loads / kLoadsPerThread, ReducePass::kThreads);
  if (pass.lanes_adjacent) {
    // Short rows still get enough lanes to read whole cache lines.
    pass.lanes = std::max(pass.lanes, PowerOfTwoFrom(loads / 4, pass.packed ? 8 : 32));
  } else {
    const int side_by_side = PowerOfTwoFrom(kept.axes[0].extent, 64);
    pass.lanes = std::min(pass.lanes, ReducePass::kThreads / side_by_side);
  }
  const int64_t tiles = CeilDiv(pass.outputs, ReducePass::kThreads / pass.lanes);
  const int64_t most_splits = std::min((pass.packed ? kOneWave : 2 * kOneWave) / tiles,
                                       loads / pass.lanes / kLoadsPerThread);
  // A second launch is not worth a few more loads.
  pass.splits = most_splits < 4 ? 1 : static_cast<int>(most_splits);
  return pass;
}

ReducePass PlanSecondPass(const ReducePass& first) {
  constexpr int64_t kSize = sizeof(Partial);
  const Loops kept = {.axes = {{first.outputs, {first.splits * kSize, 1}}}};
  const Loops reduced = {.axes = {{first.splits, {kSize}}}};
  return {.in = reinterpret_cast<const std::byte*>(first.partials),
          .kept = kept.ToIndexer(),
          .reduced = reduced.ToIndexer(),
          .outputs = first.outputs,
          .length = first.splits,
          .lanes = PowerOfTwoFrom(first.splits / 2, ReducePass::kThreads)};
}

// Whether reduce.cu has the kernel. The others are compiled at first use.
bool IsCommon(ReduceKind kind, DType dtype) {
  switch (kind) {
    case ReduceKind::kSum:
    case ReduceKind::kMean:
    case ReduceKind::kMin:
    case ReduceKind::kMax:
    case ReduceKind::kNorm:
      return dtype.is_float();
    case ReduceKind::kProd:
    case ReduceKind::kArgmin:
    case ReduceKind::kArgmax:
      break;
  }
  return false;
}

absl::Status Fold(CudaStream& stream, ReduceKind kind, DType in, const ReducePass& first,
                  const MutableView& out) {
  const auto launch = [&](const ReducePass& pass, FoldInput input) {
    kernels::FoldArgs args = {pass, out.data()};
    const int64_t blocks = CeilDiv(pass.outputs, ReducePass::kThreads / pass.lanes) * pass.splits;
    return stream.gpu().jit->Launch(FoldSource(kind, in, out.dtype, input), blocks,
                                    ReducePass::kThreads, &args, stream.queue());
  };
  LINALGD_RETURN_IF_ERROR(launch(first, first.packed ? FoldInput::kPacks : FoldInput::kElements));
  return first.splits == 1 ? absl::OkStatus() : launch(PlanSecondPass(first), FoldInput::kPartials);
}

// Lays the threads as for the largest input alone. It is shown with gaps, so as to get no packs.
ReducePass PlanFusedPass(const ReductionLoops& loops) {
  const Layout& kept = loops.kept[loops.leader];
  const Layout& reduced = loops.reduced[loops.leader];
  Layout layout = {0, Concat(kept.shape, reduced.shape), Concat(kept.strides, reduced.strides)};
  for (int64_t& stride : layout.strides) stride = 2 * std::abs(stride);
  ReducePass pass = PlanFirstPass({nullptr, DType::kF64, layout}, kept.rank());
  // A lone block waits for each round of its loads, so none of its threads should be idle.
  constexpr int64_t kLoadsPerRound = 4;
  if (pass.splits == 1) {
    const int room = ReducePass::kThreads / PowerOfTwoFrom(pass.outputs, ReducePass::kThreads);
    pass.lanes = std::max(pass.lanes, PowerOfTwoFrom(pass.length / kLoadsPerRound, room));
    // The blocks of a second wave would each wait as long as those of the first.
    const int64_t blocks = CeilDiv(pass.outputs, ReducePass::kThreads / pass.lanes);
    const bool needs_two_waves = blocks > kOneWave && blocks <= 2 * kOneWave;
    if (needs_two_waves && pass.lanes_adjacent && pass.lanes > 32) pass.lanes /= 2;
  }
  return pass;
}

}  // namespace

absl::Status CudaReductions::Reduce(ReduceKind kind, const View& x, int kept_rank,
                                    const MutableView& out) {
  ReducePass pass = PlanFirstPass(x, kept_rank);
  const int64_t partial_count = pass.splits == 1 ? 0 : pass.outputs * pass.splits;
  Memory held;
  LINALGD_ASSIGN_OR_RETURN(std::byte* const work,
                           stream_.Workspace(partial_count * sizeof(Partial), held));
  pass.partials = reinterpret_cast<Partial*>(work);
  if (!IsCommon(kind, x.dtype)) return Fold(stream_, kind, x.dtype, pass, out);
  const kernels::ReduceTarget target = {
      kind, out.data(), FormatOf(out.dtype),
      kind == ReduceKind::kMean ? static_cast<double>(pass.length) : 1};
  const cudaError_t error = VisitFloat(x.dtype, [&]<typename T>(T) {
    return kernels::LaunchReduce<T>(stream_.queue(), pass, target);
  });
  if (error != cudaSuccess || pass.splits == 1) return CudaStatus(error, "reduce");
  ReducePass second = PlanSecondPass(pass);
  second.early = stream_.gpu().largest_cluster > 0;
  return CudaStatus(kernels::LaunchReduce<Partial>(stream_.queue(), second, target), "reduce");
}

absl::Status CudaReductions::ReduceExpression(const ExpressionReduction& reduction) {
  const ReductionLoops loops(reduction);
  ReducePass pass = PlanFusedPass(loops);
  const int64_t partial_count = pass.splits == 1 ? 0 : pass.outputs * pass.splits;
  Memory held;
  LINALGD_ASSIGN_OR_RETURN(std::byte* const work,
                           stream_.Workspace(partial_count * sizeof(Partial), held));
  pass.partials = reinterpret_cast<Partial*>(work);
  FusedFoldPlan plan = PlanFusedFold(reduction, loops);
  kernels::FusedFoldArgs& args = plan.args;
  args.lanes = pass.lanes;
  args.splits = pass.splits;
  args.lanes_adjacent = pass.lanes_adjacent;
  args.partials = pass.partials;

  const ReduceKind kind = reduction.kind;
  const DType in = reduction.expression.dtype();
  const MutableView& out = reduction.out;
  const auto launch = [&](const KernelSource& source, const ReducePass& own, void* argument) {
    const int64_t blocks = CeilDiv(own.outputs, ReducePass::kThreads / own.lanes) * own.splits;
    return stream_.gpu().jit->Launch(source, blocks, ReducePass::kThreads, argument,
                                     stream_.queue());
  };
  LINALGD_RETURN_IF_ERROR(launch(
      FusedFoldSource(kind, reduction.expression, out.dtype, plan.kept_rank, plan.reduced_rank),
      pass, &args));
  if (pass.splits == 1) return absl::OkStatus();
  kernels::FoldArgs second = {PlanSecondPass(pass), out.data()};
  if (!IsFloatSum(kind, in)) {
    return launch(FoldSource(kind, in, out.dtype, FoldInput::kPartials), second.pass, &second);
  }
  const kernels::ReduceTarget target = {
      kind, out.data(), FormatOf(out.dtype),
      kind == ReduceKind::kMean ? static_cast<double>(pass.length) : 1};
  second.pass.early = stream_.gpu().largest_cluster > 0;
  return CudaStatus(kernels::LaunchReduce<Partial>(stream_.queue(), second.pass, target), "reduce");
}

}  // namespace linalgd::core
