// How the host lays the kernels of compiled/fused.cuh over their operands.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "core/cuda/ops/compiled/fused_args.cuh"
#include "core/ops/expression.h"

namespace linalgd::core {

struct FusedMapPlan {
  kernels::FusedMapArgs args;
  int pack = 1;  // In elements.
  int rank = 0;  // Of the loops, or FusedLoops::kAnyLoops.
  int64_t blocks = 0;
};
FusedMapPlan PlanFusedMap(const Expression& expression, absl::Span<const View> inputs,
                          const MutableView& out, absl::Span<const MutableView> extras);

struct FusedFoldPlan {
  kernels::FusedFoldArgs args;
  int kept_rank = kernels::FusedLoops::kAnyLoops;
  int reduced_rank = kernels::FusedLoops::kAnyLoops;
};
// Leaves the lanes, the splits and the partials to the caller.
FusedFoldPlan PlanFusedFold(const ExpressionReduction& reduction, const ReductionLoops& loops);

}  // namespace linalgd::core
