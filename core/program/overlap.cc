#include "core/program/overlap.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace linalgd::core {
namespace {

// How far beyond the lowest element the others lie, up to multiples of `period`.
int64_t ReachWithin(const Layout& layout, int64_t period) {
  int64_t reach = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    reach += (layout.shape[axis] - 1) * (std::abs(layout.strides[axis]) % period);
  }
  return reach;
}

}  // namespace

bool MayOverlap(const Layout& a, const Layout& b) {
  if (a.count() == 0 || b.count() == 0) return false;
  if (a.Highest() < b.Lowest() || b.Highest() < a.Lowest()) return false;
  const auto separates = [&](int64_t stride) {
    const int64_t period = std::abs(stride);
    if (period == 0) return false;
    const int64_t gap = ((b.Lowest() - a.Lowest()) % period + period) % period;
    return ReachWithin(a, period) < gap && ReachWithin(b, period) < period - gap;
  };
  return std::ranges::none_of(a.strides, separates) && std::ranges::none_of(b.strides, separates);
}

}  // namespace linalgd::core
