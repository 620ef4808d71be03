#include "core/ops/index.h"

#include <string>
#include <vector>

#include "core/array/status_macros.h"
#include "core/ops/deferred_checks.h"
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

// `index` has the bits of an i64 or u64.
absl::Status MissingIndex(int64_t index, DType dtype, int axis, int64_t extent) {
  const std::string text =
      dtype == DType::kU64 ? absl::StrCat(static_cast<uint64_t>(index)) : absl::StrCat(index);
  return absl::OutOfRangeError(
      absl::StrCat("index ", text, " does not exist in axis ", axis, ", whose extent is ", extent));
}

absl::Status WrongCount(int64_t count, int64_t found) {
  return InvalidArgument("count is ", count, ", but the mask has ", found, " true elements");
}

View AsSigned(const View& indices) { return {indices.base, DType::kI64, indices.layout}; }

// The refusal of the element of `indices` at `place`, in row-major order.
absl::Status RefuseIndex(Stream& stream, const View& indices, int64_t place, int axis,
                         int64_t extent) {
  Layout one = indices.layout;
  for (int last = one.rank() - 1; last >= 0; --last) {
    one = one.Indexed(last, place % indices.shape()[last]);
    place /= indices.shape()[last];
  }
  LINALGD_ASSIGN_OR_RETURN(const HostArray index, ToHost(stream, AsSigned(indices).With(one)));
  return MissingIndex(index.values<int64_t>()[0], indices.dtype, axis, extent);
}

absl::Status RequireIndices(Stream& stream, const View& indices, int axis, int64_t extent,
                            DeferredChecks& checks) {
  const DType dtype = indices.dtype;
  return checks.Require(
      stream, AsSigned(indices), dtype == DType::kU64 ? 0 : -extent, extent - 1,
      [=](const Fault& fault) { return MissingIndex(fault.value, dtype, axis, extent); });
}

// Where `indices`, broadcast to `places`, lead in `x`: a vector of distances in elements.
absl::StatusOr<Buffer> Offsets(Stream& stream, const Layout& x, absl::Span<const View> indices,
                               const Shape& places, DeferredChecks* checks) {
  // An index that does not exist counts as 0, which an empty array does not have either.
  if (x.count() == 0) checks = nullptr;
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
    if (checks != nullptr) {
      LINALGD_RETURN_IF_ERROR(RequireIndices(stream, index, axis, x.shape[axis], *checks));
    }
    LINALGD_ASSIGN_OR_RETURN(index.layout, index.layout.BroadcastTo(places));
    // The strides of an empty view have not been checked against its buffer.
    const int64_t stride = x.count() == 0 || x.shape[axis] == 1 ? 0 : x.strides[axis];
    LINALGD_RETURN_IF_ERROR(
        stream.indexing().AddOffsets(index, x.shape[axis], stride, offsets.view(places),
                                     faults.view().data() + axis * sizeof(int64_t)));
    wide.push_back(std::move(index));
  }
  if (checks != nullptr) return offsets;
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

absl::StatusOr<Buffer> Take(Stream& stream, const View& x, absl::Span<const View> indices,
                            DeferredChecks* checks) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, TakeResult(x.type(), TypesOf(indices)));
  const View block = x.With(FirstBlock(x.layout, indices.size()));
  const Shape places = DropLast(type.shape, block.layout.rank());
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  LINALGD_ASSIGN_OR_RETURN(const Buffer offsets,
                           Offsets(stream, x.layout, indices, places, checks));
  if (ElementCount(type.shape) == 0) return result;
  LINALGD_RETURN_IF_ERROR(stream.indexing().Gather(
      block, offsets.view(), result.view(Concat(offsets.type().shape, block.shape()))));
  return result;
}

absl::Status Put(Stream& stream, const MutableView& x, absl::Span<const View> indices,
                 const View& values, DeferredChecks* checks) {
  const std::vector<ArrayType> types = TypesOf(indices);
  LINALGD_RETURN_IF_ERROR(CheckPut(x.type(), types, values.type()));
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, TakeResult(x.type(), types));
  const MutableView block = x.With(FirstBlock(x.layout, indices.size()));
  LINALGD_ASSIGN_OR_RETURN(
      const Buffer offsets,
      Offsets(stream, x.layout, indices, DropLast(type.shape, block.layout.rank()), checks));
  if (ElementCount(type.shape) == 0) return absl::OkStatus();
  // The copy broadcasts and casts, and is safe if `values` overlaps `x`.
  LINALGD_ASSIGN_OR_RETURN(const Buffer rows, Buffer::Uninitialized(stream, type));
  LINALGD_RETURN_IF_ERROR(Copy(stream, values, rows.view()));
  return stream.indexing().Scatter(rows.view(Concat(offsets.type().shape, block.shape())),
                                   offsets.view(), block);
}

absl::StatusOr<Buffer> Compress(Stream& stream, const View& mask, const std::optional<View>& x,
                                int64_t count, DeferredChecks* checks) {
  LINALGD_ASSIGN_OR_RETURN(
      const ArrayType type,
      CompressResult(mask.type(), x ? std::optional(x->type()) : std::nullopt, count));
  // A mask with too few true elements leaves some of it unwritten.
  LINALGD_ASSIGN_OR_RETURN(Buffer result, checks != nullptr ? Buffer::Zeros(stream, type)
                                                            : Buffer::Uninitialized(stream, type));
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
  if (checks != nullptr) {
    LINALGD_RETURN_IF_ERROR(
        checks->Require(stream, found.view(), count, count,
                        [count](const Fault& fault) { return WrongCount(count, fault.value); }));
    return result;
  }
  LINALGD_ASSIGN_OR_RETURN(const HostArray number, ToHost(stream, found.view()));
  if (number.values<int64_t>()[0] == count) return result;
  return WrongCount(count, number.values<int64_t>()[0]);
}

}  // namespace linalgd::core
