#include "core/cuda/ops/fused/plans.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/cuda/ops/fused/sources.h"

namespace linalgd::core {
namespace {

using kernels::FusedInputs;
using kernels::FusedLoops;

static_assert(FusedInputs::kMaxInputs == Expression::kMaxInputs &&
              FusedInputs::kMaxConstants == Expression::kMaxConstants &&
              sizeof(FusedInputs::Constant) == sizeof(Expression::Constant) &&
              kernels::FusedMapArgs::kMaxExtras == Expression::kMaxExtras &&
              FusedLoops::kMaxAxes == kMaxRank);

// Each element of a pack has its own copy of the expression's code.
constexpr int64_t kLargestPack = 4;

FusedInputs InputsOf(const Expression& expression, absl::Span<const View> inputs) {
  FusedInputs result;
  for (size_t i = 0; i < inputs.size(); ++i) result.in[i] = inputs[i].data();
  for (size_t i = 0; i < expression.constants.size(); ++i) {
    std::memcpy(result.constants[i].words, expression.constants[i].bytes,
                sizeof(FusedInputs::Constant));
  }
  return result;
}

// `layouts` are those of the inputs, and then the output's.
FusedLoops LoopsOf(const std::vector<Layout>& layouts, absl::Span<const View> inputs) {
  FusedLoops loops;
  loops.rank = layouts[0].rank();
  for (int axis = 0; axis < loops.rank; ++axis) {
    const int own = loops.rank - 1 - axis;
    loops.extents[axis] = kernels::Divisor(layouts[0].shape[own]);
    for (size_t i = 0; i < layouts.size(); ++i) {
      loops.strides[i][axis] =
          layouts[i].strides[own] * (i < inputs.size() ? inputs[i].dtype.size() : 1);
    }
  }
  return loops;
}

// Whether a kernel can be compiled for the rank of `loops`. The limit lets it add the positions in
// two of them, and step beyond the last index.
bool CanFixRank(const FusedLoops& loops) {
  constexpr int64_t kLimit = 1 << 30;
  if (loops.rank > FusedLoops::kMostFixedAxes) return false;
  int64_t count = 1;
  for (int axis = 0; axis < loops.rank; ++axis) count *= loops.extents[axis].value;
  for (const auto& strides : loops.strides) {
    int64_t reach = 0;
    for (int axis = 0; axis < loops.rank; ++axis) {
      reach += std::abs(strides[axis]) * (loops.extents[axis].value - 1);
    }
    if (reach >= kLimit) return false;
  }
  return count <= kLimit;
}

// Whether the innermost loop repeats one element, or goes through whole and aligned packs.
bool CanPack(const Layout& layout, int64_t pack) {
  if (layout.shape.back() % pack != 0) return false;
  if (layout.strides.back() == 0) return true;
  const auto is_aligned = [&](int64_t elements) { return elements % pack == 0; };
  return layout.strides.back() == 1 && is_aligned(layout.offset) &&
         std::all_of(layout.strides.begin(), layout.strides.end() - 1, is_aligned);
}

}  // namespace

FusedMapPlan PlanFusedMap(const Expression& expression, absl::Span<const View> inputs,
                          const MutableView& out, absl::Span<const MutableView> extras) {
  std::vector<Layout> layouts;
  int64_t largest = out.dtype.size();
  for (const View& input : inputs) {
    layouts.push_back(input.layout);
    largest = std::max(largest, input.dtype.size());
  }
  layouts.push_back(out.layout);
  SortAxes(layouts, inputs.size());
  MergeAxes(layouts);

  FusedMapPlan plan = {.args = {.inputs = InputsOf(expression, inputs), .out = out.data()}};
  for (size_t i = 0; i < extras.size(); ++i) {
    plan.args.extras[i] = extras[i].data();
    largest = std::max(largest, extras[i].dtype.size());
  }
  const int64_t pack = std::min(kLargestPack, kernels::ElementwisePlan::kPackBytes / largest);
  if (std::ranges::all_of(layouts, [&](const Layout& layout) { return CanPack(layout, pack); })) {
    plan.pack = static_cast<int>(pack);
    for (size_t i = 0; i < layouts.size(); ++i) {
      if (layouts[i].strides.back() == 0) plan.args.inputs.repeats |= 1U << i;
      layouts[i].shape.back() /= pack;
      layouts[i].strides.back() *= pack;
    }
  }
  plan.args.loops = LoopsOf(layouts, inputs);
  plan.rank = CanFixRank(plan.args.loops) ? plan.args.loops.rank : FusedLoops::kAnyLoops;
  plan.args.count = layouts[0].count();
  plan.blocks = kernels::CeilDiv(plan.args.count, int64_t{kernels::FusedMapArgs::kThreads} *
                                                      FusedSteps(expression, plan.pack));
  return plan;
}

FusedFoldPlan PlanFusedFold(const ExpressionReduction& reduction, const ReductionLoops& loops) {
  const kernels::FusedFoldArgs args = {.inputs = InputsOf(reduction.expression, reduction.inputs),
                                       .kept = LoopsOf(loops.kept, reduction.inputs),
                                       .reduced = LoopsOf(loops.reduced, reduction.inputs),
                                       .out = reduction.out.data(),
                                       .outputs = loops.kept[0].count(),
                                       .length = loops.reduced[0].count()};
  if (!CanFixRank(args.kept) || !CanFixRank(args.reduced)) return {args};
  return {args, args.kept.rank, args.reduced.rank};
}

}  // namespace linalgd::core
