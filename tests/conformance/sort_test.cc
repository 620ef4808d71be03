// Sort and Search, against the standard library's.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "tests/conformance/model.h"
#include "tests/support/generators.h"

namespace linalgd::test {
namespace {

constexpr TypeRule kOrdered = {TypeRule::kOrdered};

bool Before(long double a, long double b) { return std::isnan(b) ? !std::isnan(a) : a < b; }

std::vector<long double> Keys(const HostArray& array) {
  std::vector<long double> keys;
  for (const Value& value : ValuesOf(array)) keys.push_back(value.real());
  return keys;
}

// Checks the indices and the elements.
testing::AssertionResult Sorts(const Operand& x, int axis, bool descending) {
  const Shape& shape = x.view.shape();
  const DType dtype = x.view.dtype();
  const int64_t length = shape[axis < 0 ? axis + shape.size() : axis];
  const std::vector<long double> keys = Keys(x.elements);
  const std::vector<int64_t> places = PlacesAlong(shape, {axis});
  std::vector<int64_t> indices(places.size());
  HostArray sorted = x.elements;
  std::vector<std::pair<long double, int64_t>> row(length);
  for (size_t first = 0; first < places.size(); first += length) {
    for (int64_t i = 0; i < length; ++i) row[i] = {keys[places[first + i]], i};
    std::ranges::sort(row, [&](const auto& a, const auto& b) {
      if (!Before(a.first, b.first) && !Before(b.first, a.first)) return a.second < b.second;
      return descending ? Before(b.first, a.first) : Before(a.first, b.first);
    });
    for (int64_t i = 0; i < length; ++i) {
      indices[places[first + i]] = row[i].second;
      std::memcpy(&sorted.bytes()[places[first + i] * dtype.size()],
                  &x.elements.bytes()[places[first + row[i].second] * dtype.size()], dtype.size());
    }
  }
  testing::AssertionResult same =
      SameBits(Download(x.view.Sort(axis, {descending, true})), Indices(shape, indices));
  if (same) same = SameBits(Download(x.view.Sort(axis, {descending, false})), sorted);
  return same << ", from " << dtype.name() << " along " << axis
              << (descending ? ", descending" : "");
}

class SortTest : public PrimitiveTest {
 protected:
  Operand Packed(DType dtype, const Shape& shape, int64_t offset = 0) {
    return Place(Layout::Contiguous(shape, offset),
                 AwkwardNumbers(dtype, {ElementCount(shape) + offset}, 1));
  }
};

TEST_F(SortTest, IsStableAlongAnyAxisOfAnyView) {
  ForAll(300, [&] {
    Shape shape = PickShape(3000);
    if (shape.empty()) shape = {1};
    const Operand x = PickOperand(PickOne(DTypesOf(kOrdered)), shape, AwkwardNumbers);
    const int axis = Pick(-std::ssize(shape), std::ssize(shape) - 1);
    Must(Sorts(x, axis, Pick(0, 1) == 1));
  });
}

TEST_F(SortTest, TakesRowsOfAnyLength) {
  bool descending = false;
  for (const DType dtype : DTypesOf(kOrdered)) {
    for (const int64_t length : {1, 2, 32, 33, 256, 512, 513, 1000, 2048, 2049, 5000, 70'001}) {
      descending = !descending;
      EXPECT_TRUE(Sorts(Packed(dtype, {length}, length % 2), 0, descending));
      if (length <= 5000) {
        EXPECT_TRUE(Sorts(Packed(dtype, {5, length}), 1, !descending));
      }
    }
  }
}

TEST_F(SortTest, TakesManyRowsAndColumns) {
  for (const DType dtype : {DType::kU8, DType::kF32, DType::kF64}) {
    for (const Shape& shape : {Shape{70'001, 3}, Shape{100, 600}, Shape{4000, 100}}) {
      const Operand x = Packed(dtype, shape);
      EXPECT_TRUE(Sorts(x, 0, dtype == DType::kF32));
      EXPECT_TRUE(Sorts(x, 1, dtype == DType::kF64));
    }
  }
}

TEST_F(SortTest, TakesARowOfMillions) {
  EXPECT_TRUE(Sorts(Packed(DType::kF32, {3'000'001}), 0, false));
  EXPECT_TRUE(Sorts(Packed(DType::kI64, {1'000'003}), 0, true));
  std::vector<double> numbers = GaussianArray(DType::kF64, {600'001}, 1).ToDoubles();
  for (size_t i = 0; i < numbers.size(); i += 7) numbers[i] = i % 3 == 0 ? 0.0 : -0.0;
  const Shape shape = {std::ssize(numbers)};
  for (const DType dtype : {DType::kF32, DType::kF64, DType::kI32})
    EXPECT_TRUE(
        Sorts(Place(Layout::Contiguous(shape), MakeArray(dtype, shape, numbers)), 0, false));
}

TEST_F(SortTest, PutsNanOfEitherSignLastAndTakesZerosAsEqual) {
  for (const DType dtype : FloatDTypes()) {
    const Array x = Upload(dtype, {6}, {2, -NAN, 0, -INFINITY, -0.0, NAN});
    EXPECT_TRUE(SameBits(Download(x.Sort(0, {.indices = true})), Indices({6}, {3, 2, 4, 0, 1, 5})));
  }
}

TEST_F(SortTest, RefusesComplexNumbersAndMoreThanItsLimit) {
  const Array x = Must(session().Zeros({1}, DType::kU8));
  EXPECT_TRUE(Refused(Must(x.Copy(DType::kC64)).Sort(), kInvalidArgument, {"c64"}));
  EXPECT_TRUE(Refused(Must(x.Strided({0, {kMaxSortedElements + 1}, {0}})).Sort(),
                      kResourceExhausted, {"2147483648"}));
}

using SearchTest = PrimitiveTest;

TEST_F(SearchTest, CountsTheElementsBeforeEachValue) {
  ForAll(150, [&] {
    const DType dtype = PickOne(DTypesOf(kOrdered));
    const auto length = PickOne<int64_t>({1, 2, 33, 1000, 0, 10'001});
    const bool right = Pick(0, 1) == 1;
    const Operand values = PickOperand(dtype, PickShape(3000), AwkwardNumbers);
    std::vector<long double> keys = Keys(AwkwardNumbers(dtype, {length}, 1));
    std::ranges::sort(keys, Before);
    const Layout layout = PickWritableLayout({length});
    HostArray memory = RandomBits(dtype, {CapacityFor({layout})}, 2);
    Scatter(ArrayOf(dtype, {length}, {keys.begin(), keys.end()}), layout, memory);

    std::vector<int64_t> counts;
    for (const long double key : Keys(values.elements)) {
      const auto equal = std::ranges::equal_range(keys, key, Before);
      counts.push_back((right ? equal.end() : equal.begin()) - keys.begin());
    }
    Must(SameBits(Download(Place(layout, memory).view.Search(values.view, right)),
                  Indices(values.view.shape(), counts)));
  });
}

TEST_F(SearchTest, TakesAMillionValues) {
  std::vector<int64_t> ramp(1'000'003);
  std::iota(ramp.begin(), ramp.end(), 0);
  const HostArray places = Indices({std::ssize(ramp)}, ramp);
  const Array x = Upload(places);
  EXPECT_TRUE(SameBits(Download(x.Search(x)), places));
}

}  // namespace
}  // namespace linalgd::test
