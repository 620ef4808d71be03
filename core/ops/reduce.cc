#include "core/ops/reduce.h"

#include <utility>

#include "core/array/index_rules.h"
#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// Complex `x` as real numbers, with an axis for the two parts put before `axis`.
template <typename Byte>
BasicView<Byte> AsParts(const BasicView<Byte>& x, int axis) {
  Layout layout = x.layout;
  layout.offset *= 2;
  for (int64_t& stride : layout.strides) stride *= 2;
  layout.shape.insert(layout.shape.begin() + axis, 2);
  layout.strides.insert(layout.strides.begin() + axis, 1);
  return {x.base, x.dtype.real(), std::move(layout)};
}

// Reduces the last axes of `x`, which is not empty, into `out`.
absl::Status ReduceLast(Stream& stream, ReduceKind kind, const View& x, const MutableView& out) {
  const int kept_rank = out.layout.rank();
  ReducePrimitives& primitives = stream.reductions();
  if (RowOf(kind).rule.gives == TypeRule::kIndex) {
    const Shape flat = Concat(out.shape(), {x.layout.count() / out.layout.count()});
    const std::optional<Layout> layout = x.layout.Reshaped(flat);
    if (layout && layout->strides.back() >= 0)
      return primitives.Reduce(kind, x.With(*layout), kept_rank, out);
    LINALGD_ASSIGN_OR_RETURN(const Buffer copy, Clone(stream, x));
    return primitives.Reduce(kind, copy.view(flat), kept_rank, out);
  }
  if (!x.dtype.is_complex() || kind == ReduceKind::kProd)
    return primitives.Reduce(kind, x, kept_rank, out);
  if (kind != ReduceKind::kNorm) {
    return primitives.Reduce(kind, AsParts(x, kept_rank), kept_rank + 1, AsParts(out, kept_rank));
  }
  // The norm of the real parts and that of the imaginary ones, and then the norm of the two.
  LINALGD_ASSIGN_OR_RETURN(const Buffer norms,
                           Buffer::Uninitialized(stream, {x.dtype, out.shape()}));
  const MutableView parts = AsParts(norms.view(), kept_rank);
  LINALGD_RETURN_IF_ERROR(primitives.Reduce(kind, AsParts(x, kept_rank), kept_rank + 1, parts));
  return primitives.Reduce(kind, parts, kept_rank, out);
}

}  // namespace

absl::StatusOr<Buffer> Reduce(Stream& stream, ReduceKind kind, const View& x,
                              std::optional<int64_t> axis) {
  return ReduceAxes(stream, kind, x, axis ? Shape{*axis} : Shape{});
}

absl::StatusOr<Buffer> ReduceAxes(Stream& stream, ReduceKind kind, const View& x,
                                  absl::Span<const int64_t> axes) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, ReduceAxesResult(kind, x.type(), axes));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (x.layout.count() == 0) {
    LINALGD_RETURN_IF_ERROR(Fill(stream, result.view(), RowOf(kind).if_empty.value_or(0)));
    return result;
  }
  LINALGD_ASSIGN_OR_RETURN(const Shape order, ReductionOrder(x.shape(), axes));
  LINALGD_RETURN_IF_ERROR(
      ReduceLast(stream, kind, x.With(x.layout.Permuted(order)), result.view()));
  return result;
}

absl::StatusOr<Buffer> Scan(Stream& stream, ReduceKind kind, const View& x, int64_t axis) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, ScanResult(kind, x.type(), axis));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (x.layout.count() == 0) return result;
  LINALGD_ASSIGN_OR_RETURN(const int along, ResolveAxis(axis, x.shape()));
  const int64_t outer = ElementCount({x.shape().begin(), x.shape().begin() + along});
  const Shape lines = {outer, x.shape()[along], x.layout.count() / outer / x.shape()[along]};
  std::optional<Buffer> held;
  LINALGD_ASSIGN_OR_RETURN(const View packed, Contiguous(stream, x, held));
  LINALGD_RETURN_IF_ERROR(stream.reductions().Scan(
      kind, packed.With(Layout::Contiguous(lines, packed.layout.offset)), result.view(lines)));
  return result;
}

}  // namespace linalgd::core
