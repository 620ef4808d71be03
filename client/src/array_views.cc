// The calls of ArrayView that give another view. They do not reach the server.

#include <utility>

#include "core/array/status_macros.h"
#include "linalgd/array.h"

namespace linalgd {
namespace {

absl::Status CheckIsMatrix(const Shape& shape) {
  if (shape.size() >= 2) return absl::OkStatus();
  return InvalidArgument("this needs a matrix or a batch [..., m, n], not ", ToString(shape));
}

}  // namespace

absl::StatusOr<ArrayView> ArrayView::Strided(const Layout& layout) const {
  LINALGD_RETURN_IF_ERROR(CheckLayout("the view", layout, capacity_));
  ArrayView result = *this;
  result.layout_ = layout;
  return result;
}

absl::StatusOr<ArrayView> ArrayView::Slice(int axis, int64_t start, int64_t count,
                                           int64_t step) const {
  LINALGD_ASSIGN_OR_RETURN(const int resolved, ResolveAxis(axis, shape()));
  if (count < 0 || step == 0) {
    return InvalidArgument("a slice needs a count of 0 or more and a step other than 0, not ",
                           count, " and ", step);
  }
  const int64_t extent = shape()[resolved];
  const int64_t first = start < 0 ? start + extent : start;
  if (!CheckLayout("", {first, {count}, {step}}, extent).ok()) {
    return absl::OutOfRangeError(absl::StrCat(count, " indices from ", start, " in steps of ", step,
                                              " leave axis ", axis, " of shape ",
                                              ToString(shape())));
  }
  return Strided(layout_.Sliced(resolved, first, count, step));
}

absl::StatusOr<ArrayView> ArrayView::Index(int axis, int64_t index) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayView one, Slice(axis, index, 1));
  return Strided(one.layout_.Indexed(*ResolveAxis(axis, shape()), 0));
}

absl::StatusOr<ArrayView> ArrayView::Transpose() const {
  LINALGD_RETURN_IF_ERROR(CheckIsMatrix(shape()));
  return Strided(layout_.Transposed());
}

absl::StatusOr<ArrayView> ArrayView::Diagonal() const {
  LINALGD_RETURN_IF_ERROR(CheckIsMatrix(shape()));
  return Strided(layout_.Diagonal());
}

absl::StatusOr<ArrayView> ArrayView::Reshape(const Shape& new_shape) const {
  LINALGD_RETURN_IF_ERROR(CheckShape(new_shape));
  if (ElementCount(new_shape) != layout_.count()) {
    return InvalidArgument("shape ", ToString(new_shape), " does not have the ", layout_.count(),
                           " elements of shape ", ToString(shape()));
  }
  if (const std::optional<Layout> layout = layout_.Reshaped(new_shape)) return Strided(*layout);
  return InvalidArgument("a view with strides ", ToString(layout_.strides), " cannot take shape ",
                         ToString(new_shape), "; copy it first");
}

}  // namespace linalgd
