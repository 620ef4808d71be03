#include "core/ops/index.h"

#include <vector>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"

namespace linalgd::core {
namespace {

std::vector<ArrayType> TypesOf(absl::Span<const View> views) {
  std::vector<ArrayType> types;
  types.reserve(views.size());
  for (const View& view : views) types.push_back(view.type());
  return types;
}

// The refusal of the element of `indices` at `place`, in row-major order.
absl::Status RefuseIndex(Stream& stream, const View& indices, int64_t place, int axis,
                         int64_t extent) {
  Layout one = indices.layout;
  for (int last = one.rank() - 1; last >= 0; --last) {
    one = one.Indexed(last, place % indices.shape()[last]);
    place /= indices.shape()[last];
  }
  LINALGD_ASSIGN_OR_RETURN(const HostArray index, ToHost(stream, indices.With(one)));
  const std::string text = index.dtype() == DType::kU64 ? absl::StrCat(index.values<uint64_t>()[0])
                                                        : absl::StrCat(index.values<int64_t>()[0]);
  return absl::OutOfRangeError(
      absl::StrCat("index ", text, " does not exist in axis ", axis, ", whose extent is ", extent));
}

// Where `indices`, broadcast to `places`, lead in `x`: a vector of distances in elements.
absl::StatusOr<Buffer> Offsets(Stream& stream, const Layout& x, absl::Span<const View> indices,
                               const Shape& places) {
  const int64_t count = ElementCount(places);
  LINALGD_ASSIGN_OR_RETURN(Buffer offsets, Buffer::Zeros(stream, {DType::kI64, {count}}));
  if (count == 0) return offsets;
  const int axes = static_cast<int>(indices.size());
  LINALGD_ASSIGN_OR_RETURN(const Buffer faults, Buffer::Zeros(stream, {DType::kI64, {axes}}));
  std::vector<std::optional<Buffer>> held(axes);
  std::vector<View> wide;
  for (int axis = 0; axis < axes; ++axis) {
    View index = indices[axis];
    if (index.dtype.size() < 8) {
      LINALGD_ASSIGN_OR_RETURN(held[axis], Clone(stream, index, DType::kI64));
      index = held[axis]->view();
    }
    LINALGD_ASSIGN_OR_RETURN(index.layout, index.layout.BroadcastTo(places));
    // The strides of an empty view have not been checked against its buffer.
    const int64_t stride = x.count() == 0 || x.shape[axis] == 1 ? 0 : x.strides[axis];
    LINALGD_RETURN_IF_ERROR(
        stream.indexing().AddOffsets(index, x.shape[axis], stride, offsets.view(places),
                                     faults.view().data() + axis * sizeof(int64_t)));
    wide.push_back(std::move(index));
  }
  LINALGD_ASSIGN_OR_RETURN(const HostArray found, ToHost(stream, faults.view()));
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t from_end = found.values<int64_t>()[axis];
    if (from_end > 0) return RefuseIndex(stream, wide[axis], count - from_end, axis, x.shape[axis]);
  }
  return offsets;
}

// What the indices (0, 0, ...) of the first `axes` select.
Layout FirstBlock(const Layout& x, size_t axes) {
  return {x.offset,
          {x.shape.begin() + axes, x.shape.end()},
          {x.strides.begin() + axes, x.strides.end()}};
}

}  // namespace

absl::StatusOr<Buffer> Take(Stream& stream, const View& x, absl::Span<const View> indices) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, TakeResult(x.type(), TypesOf(indices)));
  const View block = x.With(FirstBlock(x.layout, indices.size()));
  const Shape places = DropLast(type.shape, block.layout.rank());
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  LINALGD_ASSIGN_OR_RETURN(const Buffer offsets, Offsets(stream, x.layout, indices, places));
  if (ElementCount(type.shape) == 0) return result;
  LINALGD_RETURN_IF_ERROR(stream.indexing().Gather(
      block, offsets.view(), result.view(Concat(offsets.type().shape, block.shape()))));
  return result;
}

absl::Status Put(Stream& stream, const MutableView& x, absl::Span<const View> indices,
                 const View& values) {
  const std::vector<ArrayType> types = TypesOf(indices);
  LINALGD_RETURN_IF_ERROR(CheckPut(x.type(), types, values.type()));
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, TakeResult(x.type(), types));
  const MutableView block = x.With(FirstBlock(x.layout, indices.size()));
  LINALGD_ASSIGN_OR_RETURN(
      const Buffer offsets,
      Offsets(stream, x.layout, indices, DropLast(type.shape, block.layout.rank())));
  if (ElementCount(type.shape) == 0) return absl::OkStatus();
  // The copy broadcasts and casts, and is safe if `values` overlaps `x`.
  LINALGD_ASSIGN_OR_RETURN(const Buffer rows, Buffer::Uninitialized(stream, type));
  LINALGD_RETURN_IF_ERROR(Copy(stream, values, rows.view()));
  return stream.indexing().Scatter(rows.view(Concat(offsets.type().shape, block.shape())),
                                   offsets.view(), block);
}

absl::StatusOr<Buffer> Compress(Stream& stream, const View& mask, const std::optional<View>& x,
                                int64_t count) {
  LINALGD_ASSIGN_OR_RETURN(
      const ArrayType type,
      CompressResult(mask.type(), x ? std::optional(x->type()) : std::nullopt, count));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (mask.layout.count() == 0) return result;
  const auto flat = [&](const View& view, std::optional<Buffer>& held) -> absl::StatusOr<View> {
    LINALGD_ASSIGN_OR_RETURN(const View packed, Contiguous(stream, view, held));
    return packed.With(Layout::Contiguous({view.layout.count()}, packed.layout.offset));
  };
  std::optional<Buffer> held[2];
  LINALGD_ASSIGN_OR_RETURN(const View flags, flat(mask, held[0]));
  std::optional<View> elements;
  if (x) {
    LINALGD_ASSIGN_OR_RETURN(elements, flat(*x, held[1]));
  }
  LINALGD_ASSIGN_OR_RETURN(const Buffer found, Buffer::Uninitialized(stream, {DType::kI64, {}}));
  LINALGD_RETURN_IF_ERROR(
      stream.indexing().Compress(flags, elements, result.view(), found.view().data()));
  LINALGD_ASSIGN_OR_RETURN(const HostArray number, ToHost(stream, found.view()));
  if (number.values<int64_t>()[0] == count) return result;
  return InvalidArgument("count is ", count, ", but the mask has ", number.values<int64_t>()[0],
                         " true elements");
}

}  // namespace linalgd::core
