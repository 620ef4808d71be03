// The sources of the kernels of compiled/fused.cuh. They depend on an expression's form and on the
// ranks of plans.h, but on no extent, stride or constant.
#pragma once

#include "core/cuda/jit/kernel_source.h"
#include "core/ops/expression.h"

namespace linalgd::core {

// How many packs a thread has in flight.
int FusedSteps(const Expression& expression, int pack);

// Its argument is a FusedMapArgs.
KernelSource FusedMapSource(const Expression& expression, int pack, int rank);

// Whether the partial results of a fused reduction are those of reduce.cu, and not of fold.cuh.
bool IsFloatSum(ReduceKind kind, DType dtype);
// Its argument is a FusedFoldArgs.
KernelSource FusedFoldSource(ReduceKind kind, const Expression& expression, DType out,
                             int kept_rank, int reduced_rank);

}  // namespace linalgd::core
