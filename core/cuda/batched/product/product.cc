#include "core/cuda/batched/product/product.h"

#include <algorithm>
#include <cstdint>

#include "core/array/status_macros.h"
#include "core/cuda/batched/product/product_table.h"
#include "core/cuda/jit/jit.h"
#include "core/cuda/runtime/indexer.h"
#include "core/ops/reduce.h"

namespace linalgd::core::batched {
namespace {

using kernels::CeilDiv;

// A block reads at least this many rows of a tall product, beside which its sums are small.
constexpr int64_t kFewestRows = 512;

ProductArgs ArgsOf(const View& a, const View& b, const MutableView& c) {
  return {.a = a.data(),
          .b = b.data(),
          .c = c.data(),
          .a_stride = a.layout.strides[0],
          .b_stride = b.layout.strides[0],
          .count = a.shape()[0],
          .depth = a.shape()[2]};
}

absl::Status MultiplySmall(CudaStream& stream, const SmallProductPlan& plan, const View& a,
                           const View& b, const MutableView& c) {
  ProductArgs args = ArgsOf(a, b, c);
  return stream.gpu().jit->Launch(SourceOf(plan), CeilDiv(args.count, plan.matrices),
                                  plan.threads(), &args, stream.queue());
}

absl::Status MultiplyTall(CudaStream& stream, const TallProductPlan& plan, const View& a,
                          const View& b, const MutableView& c) {
  const int64_t count = c.shape()[0];
  const int64_t size = c.shape()[1] * c.shape()[2];
  const int64_t wave =
      int64_t{TallProductPlan::kResidentBlocks} * stream.gpu().properties.multiProcessorCount;
  const int64_t blocks = std::clamp<int64_t>(
      wave / count, 1, CeilDiv(a.shape()[2], std::max<int64_t>(plan.height(), kFewestRows)));
  const auto launch = [&](const MutableView& out) {
    ProductArgs args = ArgsOf(a, b, out);
    return stream.gpu().jit->Launch(SourceOf(plan), dim3(blocks, count), TallProductPlan::kThreads,
                                    &args, stream.queue());
  };
  if (blocks == 1) return launch(c);
  LINALGD_ASSIGN_OR_RETURN(const Buffer parts,
                           Buffer::Uninitialized(stream, {c.dtype, {count, blocks, size}}));
  LINALGD_RETURN_IF_ERROR(launch(parts.view()));
  return stream.reductions().Reduce(ReduceKind::kSum,
                                    parts.view().With(parts.view().layout.Transposed()), 2,
                                    c.With(Layout::Contiguous({count, size}, c.layout.offset)));
}

}  // namespace

absl::StatusOr<bool> Multiply(CudaStream& stream, const View& a, const View& b,
                              const MutableView& c) {
  // No small product needs more.
  if (!stream.gpu().jit->CanRun(TallProductPlan::kSharedBytes)) return false;
  if (const auto small = PlanSmallProduct(a, b, c)) {
    LINALGD_RETURN_IF_ERROR(MultiplySmall(stream, *small, a, b, c));
    return true;
  }
  if (const auto tall = PlanTallProduct(a, b)) {
    LINALGD_RETURN_IF_ERROR(MultiplyTall(stream, *tall, a, b, c));
    return true;
  }
  return false;
}

}  // namespace linalgd::core::batched
