// Which products have a kernel of their own, and in what shape it is compiled.
#pragma once

#include <optional>

#include "core/cuda/batched/product/args.h"
#include "core/cuda/jit/kernel_source.h"
#include "core/runtime/view.h"

namespace linalgd::core::batched {

// These take the views of MatmulPrimitives::Matmul, and read no element. Both need f32 or f64, and
// matrices without gaps that start at a multiple of 16 bytes.

// For extents up to 32. Each operand is in either order, and a contiguous batch or one matrix.
std::optional<SmallProductPlan> PlanSmallProduct(const View& a, const View& b, const View& c);
// For a result of up to 64 x 64 with long sums, of a column-major `a` and a row-major `b`.
std::optional<TallProductPlan> PlanTallProduct(const View& a, const View& b);

KernelSource SourceOf(const SmallProductPlan& plan);
KernelSource SourceOf(const TallProductPlan& plan);

}  // namespace linalgd::core::batched
