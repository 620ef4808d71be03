#include "tests/support/generators.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <utility>

#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

bool OneIn(int64_t chances) { return Pick(1, chances) == chances; }

Shape PickOrder(int64_t rank) {
  Shape order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  if (OneIn(2)) {
    for (int64_t i = 0; i < rank; ++i) std::swap(order[i], order[Pick(i, rank - 1)]);
  }
  return order;
}

Layout Placed(Layout layout) {
  layout.offset = 0;
  layout.offset = (layout.count() > 0 ? -layout.Lowest() : 0) + (OneIn(2) ? Pick(1, 17) : 0);
  RC_LOG() << "picked " << layout << "\n";
  return layout;
}

}  // namespace

void ForAll(int cases, const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=1", /*replace=*/0);
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  params.maxSuccess = cases;
  const auto result =
      rc::detail::checkTestable([&] { property(); }, rc::detail::TestMetadata{}, params);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

int64_t Pick(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

std::vector<DType> AllDTypes() {
  std::vector<DType> dtypes;
  for (const DType::Row& row : DType::table()) {
    if (row.kind != DType::kOpaque) dtypes.emplace_back(row.kind);
  }
  for (const int size : {1, 3, 12, 16, 255, 256}) dtypes.push_back(DType::Opaque(size).value());
  return dtypes;
}

std::vector<DType> NumberDTypes() {
  std::vector<DType> dtypes = AllDTypes();
  std::erase_if(dtypes, [](DType dtype) { return !dtype.is_float() && !dtype.is_integer(); });
  return dtypes;
}

std::vector<DType> FloatDTypes() {
  std::vector<DType> dtypes = AllDTypes();
  std::erase_if(dtypes, [](DType dtype) { return !dtype.is_float(); });
  return dtypes;
}

Shape PickShape(int64_t max_count) {
  Shape shape(OneIn(4) ? Pick(0, kMaxRank) : Pick(1, 3));
  int64_t room = max_count;
  for (const int64_t axis : PickOrder(std::ssize(shape))) {
    shape[axis] = Pick(1, std::min<int64_t>(room, shape.size() <= 3 && OneIn(2) ? 300 : 4));
    room /= shape[axis];
  }
  if (!shape.empty() && OneIn(16)) shape[Pick(0, std::ssize(shape) - 1)] = 0;
  return shape;
}

Shape PickNarrower(const Shape& shape) {
  if (Pick(0, 2) < 2) return shape;
  Shape narrower(shape.begin() + Pick(0, std::ssize(shape)), shape.end());
  for (int64_t& extent : narrower) {
    if (Pick(0, 1) == 1) extent = 1;
  }
  return narrower;
}

Layout PickWritableLayout(const Shape& shape) {
  Layout layout = Layout::Contiguous(shape);
  int64_t reach = 0;
  for (const int64_t axis : PickOrder(layout.rank())) {
    const int64_t stride = reach + 1 + (OneIn(3) ? Pick(1, 3) : 0);
    layout.strides[axis] = OneIn(4) ? -stride : stride;
    reach += stride * std::max<int64_t>(shape[axis] - 1, 0);
  }
  return Placed(layout);
}

Layout PickReadableLayout(const Shape& shape) {
  Layout layout = PickWritableLayout(shape);
  for (int64_t& stride : layout.strides) {
    if (OneIn(5)) stride = OneIn(2) ? Pick(-2, 2) : 0;
  }
  return Placed(layout);
}

int64_t CapacityFor(const std::vector<Layout>& layouts) {
  int64_t end = 0;
  for (const Layout& layout : layouts) {
    end = std::max(end, layout.count() > 0 ? layout.Highest() + 1 : layout.offset);
  }
  return end + 9;
}

}  // namespace linalgd::test
