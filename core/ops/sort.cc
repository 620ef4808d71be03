#include "core/ops/sort.h"

#include <optional>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {

functions::SortKey SortKeyOf(DType dtype) {
  using Key = functions::SortKey;
  const int bytes = static_cast<int>(dtype.size());
  if (dtype == DType::kBool) return {Key::kBoolean, bytes};
  if (dtype.is_integer()) {
    return {dtype.row().category == DType::Category::kSigned ? Key::kSigned : Key::kUnsigned,
            bytes};
  }
  const uint64_t sign = uint64_t{1} << (8 * bytes - 1);
  return {Key::kFloat, bytes, sign - (uint64_t{1} << (dtype.row().precision - 1))};
}

absl::StatusOr<Buffer> Sort(Stream& stream, const View& x, int64_t axis,
                            const SortOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, SortResult(x.type(), axis, options));
  LINALGD_ASSIGN_OR_RETURN(Buffer sorted, Buffer::Uninitialized(stream, type));
  if (x.layout.count() == 0) return sorted;

  // A stable descending sort is an ascending one, with its input and its output reversed.
  LINALGD_ASSIGN_OR_RETURN(const Shape order, ReductionOrder(x.shape(), {axis}));
  const int64_t length = x.shape()[order.back()];
  const auto as_rows = [&](const Layout& layout) {
    const Layout rows = layout.Permuted(order);
    return options.descending ? rows.Sliced(rows.rank() - 1, length - 1, length, -1) : rows;
  };
  const Shape flat = {x.layout.count() / length, length};
  {
    std::optional<Buffer> held;
    LINALGD_ASSIGN_OR_RETURN(const View rows, Contiguous(stream, x.With(as_rows(x.layout)), held));
    LINALGD_RETURN_IF_ERROR(
        stream.sorting().Sort(rows.With(Layout::Contiguous(flat, rows.layout.offset)),
                              options.indices, sorted.view(flat)));
  }
  if (options.descending && options.indices) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer last, Buffer::Uninitialized(stream, {type.dtype, {}}));
    LINALGD_RETURN_IF_ERROR(Fill(stream, last.view(), length - 1));
    LINALGD_RETURN_IF_ERROR(
        MapInto(stream, MapKind::kSubtract, last.view(), sorted.view(), sorted.view()));
  }
  const Layout places = as_rows(Layout::Contiguous(type.shape));
  if (places.IsContiguous()) return sorted;
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  LINALGD_RETURN_IF_ERROR(Copy(stream, sorted.view(places.shape), result.view().With(places)));
  return result;
}

absl::StatusOr<Buffer> Search(Stream& stream, const View& sorted, const View& values, bool right) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, SearchResult(sorted.type(), values.type()));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  const int64_t count = values.layout.count();
  if (count == 0) return result;
  std::optional<Buffer> held[2];
  LINALGD_ASSIGN_OR_RETURN(const View table, Contiguous(stream, sorted, held[0]));
  LINALGD_ASSIGN_OR_RETURN(const View sought, Contiguous(stream, values, held[1]));
  LINALGD_RETURN_IF_ERROR(
      stream.sorting().Search(table, sought.With(Layout::Contiguous({count}, sought.layout.offset)),
                              right, result.view({count})));
  return result;
}

}  // namespace linalgd::core
