#include "core/array/shape.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"

namespace linalgd {

std::string ToString(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

absl::Status CheckShape(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    return InvalidArgument("a shape has at most ", kMaxRank, " axes, not ", shape.size());
  }
  constexpr int64_t kMaxCount = std::numeric_limits<int64_t>::max() / DType::kMaxSize;
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) return InvalidArgument("shape ", ToString(shape), " has a negative extent");
    if (extent > kMaxCount / count) {
      return InvalidArgument("shape ", ToString(shape), " is too large: the product of its extents",
                             " must not pass ", kMaxCount);
    }
    count *= std::max<int64_t>(extent, 1);
  }
  return absl::OkStatus();
}

int64_t ElementCount(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& extent = result[result.size() - shorter.size() + i];
    if (extent == 1) {
      extent = shorter[i];
    } else if (shorter[i] != 1 && shorter[i] != extent) {
      return InvalidArgument("shapes ", ToString(a), " and ", ToString(b), " do not broadcast");
    }
  }
  LINALGD_RETURN_IF_ERROR(CheckShape(result));
  return result;
}

absl::StatusOr<int> ResolveAxis(int64_t axis, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  if (axis < -rank || axis >= rank) {
    return InvalidArgument("axis ", axis, " does not exist in shape ", ToString(shape));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape DropLast(const Shape& shape, int count) { return {shape.begin(), shape.end() - count}; }

Shape Concat(Shape head, const Shape& tail) {
  for (const int64_t extent : tail) head.push_back(extent);
  return head;
}

}  // namespace linalgd
