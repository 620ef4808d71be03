#include "core/array/layout.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/array/status_macros.h"

namespace linalgd {
namespace {

std::string Describe(const Layout& layout) {
  return absl::StrCat("offset ", layout.offset, ", shape ", ToString(layout.shape), ", strides ",
                      ToString(layout.strides));
}

// An axis that is never stepped along may carry any stride, so arithmetic on it could overflow.
int64_t UsedStride(const Layout& layout, int axis) {
  return layout.shape[axis] > 1 && layout.count() > 0 ? layout.strides[axis] : 0;
}

}  // namespace

Layout Layout::Contiguous(const Shape& shape, int64_t offset) {
  Layout layout{offset, shape, Shape(shape.size())};
  int64_t stride = 1;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return layout;
}

bool Layout::IsContiguous() const {
  if (count() == 0) return true;
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] > 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

int64_t Layout::Lowest() const {
  int64_t position = offset;
  for (int i = 0; i < rank(); ++i) position += (shape[i] - 1) * std::min<int64_t>(strides[i], 0);
  return position;
}

int64_t Layout::Highest() const {
  int64_t position = offset;
  for (int i = 0; i < rank(); ++i) position += (shape[i] - 1) * std::max<int64_t>(strides[i], 0);
  return position;
}

Layout Layout::Sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Layout result = *this;
  if (count > 0) result.offset += start * UsedStride(*this, axis);
  if (count > 1) result.strides[axis] = step * UsedStride(*this, axis);
  result.shape[axis] = count;
  return result;
}

Layout Layout::Indexed(int axis, int64_t index) const {
  Layout result = Sliced(axis, index, 1);
  result.shape.erase(result.shape.begin() + axis);
  result.strides.erase(result.strides.begin() + axis);
  return result;
}

Layout Layout::WithNewAxis(int axis) const {
  Layout result = *this;
  result.shape.insert(result.shape.begin() + axis, 1);
  result.strides.insert(result.strides.begin() + axis, 1);
  return result;
}

Layout Layout::Permuted(const Shape& order) const {
  Layout result{offset};
  for (const int64_t axis : order) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Layout Layout::Transposed() const {
  Layout result = *this;
  std::swap(result.shape[rank() - 2], result.shape[rank() - 1]);
  std::swap(result.strides[rank() - 2], result.strides[rank() - 1]);
  return result;
}

Layout Layout::Diagonal() const {
  const int row = rank() - 2;
  const int column = rank() - 1;
  return {offset, Concat(DropLast(shape, 2), {std::min(shape[row], shape[column])}),
          Concat(DropLast(strides, 2), {UsedStride(*this, row) + UsedStride(*this, column)})};
}

std::optional<Layout> Layout::Reshaped(const Shape& new_shape) const {
  Layout result = Contiguous(new_shape, offset);
  if (IsContiguous()) return result;
  // From the innermost axis out, new axes are cut from a run of evenly spaced elements, and the run
  // takes in old axes for as long as they continue it.
  int old_axis = rank() - 1;
  int64_t run = 1;
  int64_t stride = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    for (; run % new_shape[axis] != 0; --old_axis) {
      if (shape[old_axis] == 1) continue;
      if (run == 1) stride = strides[old_axis];
      if (strides[old_axis] != stride * run) return std::nullopt;
      run *= shape[old_axis];
    }
    result.strides[axis] = stride;
    stride *= new_shape[axis];
    run /= new_shape[axis];
  }
  return result;
}

absl::StatusOr<Layout> Layout::BroadcastTo(const Shape& target) const {
  const absl::StatusOr<Shape> common = BroadcastShapes(shape, target);
  if (!common.ok() || *common != target) {
    return InvalidArgument("shape ", ToString(shape), " does not broadcast to ", ToString(target));
  }
  Layout result{offset, target, Shape(target.size(), 0)};
  const int added = result.rank() - rank();
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == target[added + axis]) result.strides[added + axis] = strides[axis];
  }
  return result;
}

absl::Status CheckLayout(absl::string_view name, const Layout& layout, int64_t capacity) {
  LINALGD_RETURN_IF_ERROR(WithContext(name, CheckShape(layout.shape)));
  if (layout.strides.size() != layout.shape.size()) {
    return InvalidArgument(name, " needs one stride per axis, but has ", Describe(layout));
  }
  int64_t lowest = layout.offset;
  int64_t end = layout.offset;
  bool overflows = false;
  if (layout.count() > 0) {
    overflows = __builtin_add_overflow(end, 1, &end);
    for (int axis = 0; axis < layout.rank(); ++axis) {
      int64_t reach = 0;
      overflows |= __builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &reach);
      int64_t& bound = reach < 0 ? lowest : end;
      overflows |= __builtin_add_overflow(bound, reach, &bound);
    }
  }
  if (!overflows && lowest >= 0 && end <= capacity) return absl::OkStatus();
  const std::string need = overflows    ? "needs more than 2^63 elements"
                           : lowest < 0 ? absl::StrCat("needs element ", lowest)
                                        : absl::StrCat("needs ", end, " elements");
  return absl::OutOfRangeError(
      absl::StrCat(name, " ", need, " (", Describe(layout), ") but its buffer holds ", capacity));
}

absl::Status CheckWritable(absl::string_view name, const Layout& layout) {
  if (layout.IsContiguous()) return absl::OkStatus();
  absl::InlinedVector<std::pair<int64_t, int64_t>, kMaxRank> steps;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1)
      steps.emplace_back(std::abs(layout.strides[axis]), layout.shape[axis]);
  }
  std::sort(steps.begin(), steps.end());
  int64_t reach = 0;
  for (const auto& [stride, extent] : steps) {
    if (stride <= reach) {
      return InvalidArgument(name, " is written, so it may not overlap itself, but the strides of ",
                             Describe(layout), " do not nest");
    }
    reach += stride * (extent - 1);
  }
  return absl::OkStatus();
}

}  // namespace linalgd
