#include "core/array/layout.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <vector>

#include "core/array/loop_nest.h"
#include "tests/support/generators.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

constexpr int kCases = 2000;
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();

// Need not be valid for any buffer.
Layout PickSmallLayout() {
  Layout layout{Pick(-2, 30)};
  for (int64_t axes = Pick(0, 4); axes > 0; --axes) {
    layout.shape.push_back(Pick(0, 11) == 11 ? 0 : Pick(1, 4));
    layout.strides.push_back(Pick(-12, 12));
  }
  return layout;
}

// A shape of `count` elements.
Shape PickFactors(int64_t count) {
  Shape shape;
  for (int64_t axes = Pick(0, 4); axes > 0; --axes) {
    std::vector<int64_t> divisors;
    for (int64_t d = 1; d <= std::max<int64_t>(count, 2); ++d) {
      if (count % d == 0) divisors.push_back(d);
    }
    shape.push_back(PickOne(divisors));
    count /= shape.back();
  }
  return Concat(shape, {count});
}

TEST(CheckLayoutTest, AcceptsExactlyTheLayoutsWhoseElementsAllExist) {
  ForAll(kCases, [] {
    const Layout layout = PickSmallLayout();
    const int64_t capacity = Pick(0, 60);
    const std::vector<int64_t> positions = Positions(layout);
    const bool inside = positions.empty() ? layout.offset >= 0 && layout.offset <= capacity
                                          : std::ranges::min(positions) >= 0 &&
                                                std::ranges::max(positions) < capacity;
    const absl::Status status = CheckLayout("x", layout, capacity);
    Must(Refused(status, inside ? absl::StatusCode::kOk : kOutOfRange) << " for " << layout);
    if (inside && !positions.empty()) {
      Must(layout.Lowest() == std::ranges::min(positions));
      Must(layout.Highest() == std::ranges::max(positions));
    }
  });
}

TEST(CheckLayoutTest, IsNotFooledByOverflow) {
  ForAll(kCases, [] {
    const std::vector<int64_t> edges = {0,        1,        -1,       kMax,
                                        kMin,     kMax - 1, kMax / 2, kMin / 2,
                                        kMax / 3, kMax / 4, kMin / 4, kMax / 4 + 1};
    Layout layout{PickOne(edges)};
    __int128 lowest = layout.offset;
    __int128 highest = layout.offset;
    for (int64_t axes = Pick(0, 3); axes > 0; --axes) {
      layout.shape.push_back(PickOne<int64_t>({1, 2, 3, 5, 65'537}));
      layout.strides.push_back(PickOne(edges));
      const __int128 reach = static_cast<__int128>(layout.shape.back() - 1) * layout.strides.back();
      (reach < 0 ? lowest : highest) += reach;
    }
    const auto capacity = PickOne<int64_t>({1, 1024, kMax / 2, kMax});
    const bool inside = lowest >= 0 && highest < capacity;
    Must(Refused(CheckLayout("x", layout, capacity), inside ? absl::StatusCode::kOk : kOutOfRange)
         << " for " << layout);
  });
}

TEST(CheckLayoutTest, NamesTheArgumentTheSizeNeededAndTheSizeHeld) {
  EXPECT_TRUE(
      Refused(CheckLayout("b", {0, {1000}, {2}}, 1024), kOutOfRange, {"b ", "1999", "1024"}));
}

TEST(CheckLayoutTest, RefusesAMalformedLayout) {
  for (const Layout& layout :
       {Layout{0, {2, 2}, {1}}, Layout{0, {}, {1}}, Layout{0, {-1}, {1}},
        Layout{0, Shape(9, 1), Shape(9, 1)}, Layout{0, {kMax, kMax, 0}, {0, 0, 0}}}) {
    EXPECT_TRUE(Refused(CheckLayout("x", layout, 100), kInvalidArgument)) << layout;
  }
}

TEST(CheckWritableTest, AcceptsNoLayoutThatRepeatsAnElement) {
  ForAll(kCases, [] {
    const Layout layout = PickSmallLayout();
    const std::vector<int64_t> positions = Positions(layout);
    if (std::set(positions.begin(), positions.end()).size() < positions.size()) {
      Must(Refused(CheckWritable("x", layout), kInvalidArgument) << " for " << layout);
    }
  });
}

TEST(CheckWritableTest, AcceptsEveryLayoutWhoseStridesNest) {
  ForAll(kCases, [] { Must(CheckWritable("x", PickWritableLayout(PickShape(1000)))); });
}

TEST(LayoutTest, IsContiguousExactlyIfItsPositionsCountUp) {
  ForAll(kCases, [] {
    const Layout layout = PickReadableLayout(PickShape(30));
    std::vector<int64_t> counted(layout.count());
    std::iota(counted.begin(), counted.end(), layout.offset);
    Must(layout.IsContiguous() == (Positions(layout) == counted));
    Must(Positions(Layout::Contiguous(layout.shape, layout.offset)) == counted);
  });
}

TEST(LayoutTest, ReshapesExactlyWhereSomeStridesGiveTheSameElements) {
  ForAll(kCases, [] {
    const Layout layout = PickReadableLayout(PickShape(200));
    const std::vector<int64_t> positions = Positions(layout);
    // The first step along each new axis leaves no choice for its stride.
    Layout only = Layout::Contiguous(PickFactors(layout.count()), layout.offset);
    for (int axis = 0; axis < only.rank() && !positions.empty(); ++axis) {
      if (only.shape[axis] > 1) only.strides[axis] = positions[only.strides[axis]] - layout.offset;
    }
    const std::optional<Layout> reshaped = layout.Reshaped(only.shape);
    Must(reshaped.has_value() == (Positions(only) == positions));
    if (reshaped) Must(reshaped->shape == only.shape && Positions(*reshaped) == positions);
  });
}

TEST(LayoutTest, DerivedViewsSelectTheirElements) {
  using List = std::vector<int64_t>;
  const Layout x = Layout::Contiguous({2, 3}, 10);
  EXPECT_EQ(Positions(x.Sliced(1, 2, 2, -2)), (List{12, 10, 15, 13}));
  EXPECT_EQ(x.Indexed(1, 1), (Layout{11, {2}, {3}}));
  EXPECT_EQ(Positions(x.Transposed()), (List{10, 13, 11, 14, 12, 15}));
  EXPECT_EQ(x.Permuted({1, 0}), x.Transposed());
  EXPECT_EQ(Positions(x.Diagonal()), (List{10, 14}));
  EXPECT_EQ(Positions(Must(x.Indexed(1, 0).WithNewAxis(1).BroadcastTo({1, 2, 2}))),
            (List{10, 10, 13, 13}));
  EXPECT_TRUE(Refused(x.BroadcastTo({3}), kInvalidArgument, {"[2, 3]", "[3]"}));
}

TEST(LayoutTest, AnAxisThatIsNeverSteppedAlongMayHaveAnyStride) {
  const Layout x = {0, {1, 4}, {kMax, 1}};
  Must(CheckLayout("x", x, 4));
  Must(CheckWritable("x", {0, {1, 2}, {kMin, 2}}));
  EXPECT_EQ(Positions(x.Diagonal()), std::vector<int64_t>{0});
  Must(CheckLayout("x", x.Sliced(1, 3, 1, kMax), 4));
}

TEST(LoopNestTest, VisitsMatchingElementsOnceInTheOrderOfTheFirstLayoutsMemory) {
  ForAll(kCases, [] {
    Shape shape = PickShape(300);
    std::ranges::replace(shape, 0, 1);
    const Layout layouts[] = {PickWritableLayout(shape), PickReadableLayout(shape),
                              PickReadableLayout(shape)};
    std::vector<std::array<int64_t, 3>> expected(ElementCount(shape));
    for (int operand = 0; operand < 3; ++operand) {
      const std::vector<int64_t> positions = Positions(layouts[operand]);
      for (size_t i = 0; i < positions.size(); ++i) expected[i][operand] = positions[i];
    }
    std::ranges::sort(expected);

    const LoopNest nest = PlanLoops({&layouts[0], &layouts[1], &layouts[2]});
    std::vector<std::array<int64_t, 3>> visited;
    ForEachRun(nest, [&](std::array<int64_t, 3> positions) {
      for (int64_t i = 0; i < nest.extents[nest.rank - 1]; ++i) {
        visited.push_back(positions);
        for (int k = 0; k < 3; ++k) positions[k] += nest.strides[k][nest.rank - 1];
      }
    });
    Must(visited == expected);
  });
}

TEST(LoopNestTest, MergesAxesOnlyWhereEveryLayoutAllowsIt) {
  const Layout plain = Layout::Contiguous({4, 1, 5, 6});
  const Layout turned = plain.Sliced(2, 4, 5, -1).Transposed();
  const LoopNest one = PlanLoops({&turned});
  EXPECT_EQ(one.rank, 1);
  EXPECT_EQ(one.extents[0], 120);
  EXPECT_EQ(one.strides[0][0], 1);
  const Layout pitched = Layout::Contiguous({4, 1, 5, 8}).Sliced(3, 0, 6);
  EXPECT_EQ(PlanLoops({&plain, &pitched}).rank, 2);
}

}  // namespace
}  // namespace linalgd::test
