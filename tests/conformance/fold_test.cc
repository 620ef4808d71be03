// Reductions and scans of every dtype, against a model that takes one element at a time.
#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "core/array/type_rule.h"
#include "tests/conformance/model.h"
#include "tests/support/generators.h"

namespace linalgd::test {
namespace {

using enum ReduceKind;

// The reduction of the elements so far.
class Running {
 public:
  Running(ReduceKind kind, DType dtype)
      : kind_(kind), whole_(!IsInexact(dtype)), value_(kind == kProd ? 1 : 0) {}

  void Add(Value x) {
    if (kind_ == kNorm) {
      value_ += std::norm(x);
    } else if (kind_ == kProd && whole_) {
      value_ = Bits(value_) * Bits(x);
    } else if (kind_ == kProd) {
      value_ *= x;
    } else if (kind_ == kSum || kind_ == kMean) {
      value_ += x;
    } else if (count_ == 0 || Replaces(x.real())) {
      value_ = x;
      place_ = count_;
    }
    ++count_;
  }

  Value Result() const {
    if (kind_ == kArgmin || kind_ == kArgmax) return place_;
    if (kind_ == kNorm) return std::sqrt(value_.real());
    return kind_ == kMean ? value_ / static_cast<long double>(count_) : value_;
  }

 private:
  static uint64_t Bits(Value x) { return static_cast<__int128_t>(x.real()); }

  bool Replaces(long double x) const {
    if (std::isnan(value_.real())) return false;
    return std::isnan(x) ||
           (kind_ == kMin || kind_ == kArgmin ? x < value_.real() : x > value_.real());
  }

  ReduceKind kind_;
  bool whole_;
  Value value_;
  int64_t count_ = 0;
  int64_t place_ = 0;
};

// Numbers of which no product, however long, becomes 0 or leaves the range of f64.
HostArray Factors(DType dtype, const Shape& shape, uint64_t seed) {
  std::mt19937_64 engine(seed);
  const Values units = {1, -1, {0, 1}, {0, -1}};
  Values values(ElementCount(shape));
  for (Value& value : values) {
    value = units[engine() % (dtype.is_complex() ? 4 : 2)];
    if (dtype == DType::kBool && engine() % values.size() == 0) value = 0;
    if (dtype.is_integer() && engine() % 2 == 0) value *= 3;
    if (IsInexact(dtype) && engine() % (values.size() + 300) < 100) value *= 1 + 0x1p-7;
  }
  return ArrayOf(dtype, shape, values);
}

// With an even seed there is no NaN, which would decide every long row.
HostArray Scattered(DType dtype, const Shape& shape, uint64_t seed) {
  if (!dtype.is_float()) return AwkwardNumbers(dtype, shape, seed);
  return seed % 2 == 0 ? GaussianArray(dtype, shape, seed) : AwkwardNumbers(dtype, shape, seed);
}

class FoldTest : public PrimitiveTest, public testing::WithParamInterface<ReduceKind> {
 public:
  static std::string ParamName(const testing::TestParamInfo<ReduceKind>& param) {
    return RowOf(param.param).name;
  }

 protected:
  static ReduceKind kind() { return GetParam(); }
  static std::vector<DType> dtypes() {
    return SomeDTypesOf(RowOf(kind()).rule, static_cast<int>(kind()));
  }
  // Those that get the largest arrays: one float and one other.
  static std::vector<DType> FewDTypes() {
    const std::vector<DType> all = dtypes();
    return {DType::kF32, *std::ranges::find_if(all, [](DType dtype) { return !dtype.is_float(); })};
  }
  static Generator generator() {
    if (kind() == kProd) return Factors;
    return RowOf(kind()).rule.takes == TypeRule::kOrdered ? Scattered : SmallNumbers;
  }

  Operand Packed(DType dtype, const Shape& shape, int64_t offset = 0) {
    const HostArray memory =
        generator()(dtype, {ElementCount(shape) + offset}, ElementCount(shape) / 2);
    return Place(Layout::Contiguous(shape, offset), memory);
  }

  static testing::AssertionResult Agrees(const absl::StatusOr<Array>& result, const Operand& x,
                                         const Shape& shape, const Values& expected) {
    const DType dtype = Must(ResultDType(RowOf(kind()).rule, "", x.view.dtype()));
    double relative = 1e-30;
    if (IsInexact(dtype) && kind() == kProd) relative = 2 * dtype.epsilon() + 1e-12;
    if (kind() == kMean || kind() == kNorm) relative = 8 * dtype.epsilon();
    testing::AssertionResult same =
        SameValues(Download(result), ArrayOf(dtype, shape, expected), relative);
    return same << ", from " << x.view.dtype().name() << ToString(x.view.shape());
  }

  // `axes` has each axis once, and may be empty only if `x` has none.
  static testing::AssertionResult Reduces(const Operand& x, const Shape& axes) {
    Shape kept = x.view.shape();
    int64_t length = 1;
    for (const int64_t axis : axes)
      length *= std::exchange(kept[axis < 0 ? axis + kept.size() : axis], -1);
    kept.erase(std::remove(kept.begin(), kept.end(), -1), kept.end());
    const absl::StatusOr<Array> result = x.view.ReduceAxes(kind(), axes);
    if (length == 0 && !RowOf(kind()).if_empty) return Refused(result, kInvalidArgument);

    const Values values = ValuesOf(x.elements);
    const std::vector<int64_t> places = PlacesAlong(x.view.shape(), axes);
    Values expected(ElementCount(kept));
    for (int64_t row = 0; row < std::ssize(expected); ++row) {
      Running running(kind(), x.view.dtype());
      for (int64_t i = 0; i < length; ++i) running.Add(values[places[row * length + i]]);
      expected[row] = running.Result();
    }
    return Agrees(result, x, kept, expected) << " over " << ToString(axes);
  }

  static testing::AssertionResult Scans(const Operand& x, int axis) {
    const Shape& shape = x.view.shape();
    const int64_t length = shape[axis < 0 ? axis + shape.size() : axis];
    Values values = ValuesOf(x.elements);
    const std::vector<int64_t> places = PlacesAlong(shape, {axis});
    for (size_t first = 0; first < places.size(); first += length) {
      Running running(kind(), x.view.dtype());
      for (int64_t i = 0; i < length; ++i) {
        running.Add(values[places[first + i]]);
        values[places[first + i]] = running.Result();
      }
    }
    return Agrees(x.view.Scan(kind(), axis), x, shape, values) << " along " << axis;
  }
};

TEST_P(FoldTest, ReducesAnyAxesOfAnyView) {
  ForAll(150, [&] {
    const Operand x = PickOperand(PickOne(dtypes()), PickShape(5000), generator());
    const int64_t rank = std::ssize(x.view.shape());
    Shape axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (Pick(0, 1) == 0 && (axis + 1 < rank || !axes.empty())) continue;
      axes.insert(axes.begin() + Pick(0, std::ssize(axes)), axis - rank * Pick(0, 1));
    }
    Must(Reduces(x, axes));
  });
}

TEST_P(FoldTest, ReducesManyShortRowsAndColumns) {
  for (const DType dtype : dtypes()) {
    for (int64_t length = 2; length <= 9; ++length) {
      EXPECT_TRUE(Reduces(Packed(dtype, {2051, length}, length % 3 == 0 ? 1 : 0), {1}));
      EXPECT_TRUE(Reduces(Packed(dtype, {length, 1027}), {0}));
    }
  }
}

TEST_P(FoldTest, ReducesLongRowsAndColumns) {
  for (const DType dtype : dtypes()) {
    for (const Shape& shape : {Shape{3, 20'001}, Shape{16'384, 2}, Shape{129, 256}}) {
      const Operand x = Packed(dtype, shape, shape[0] == 3 ? 1 : 0);
      for (const Shape& axes : {Shape{0}, Shape{1}, Shape{0, 1}}) EXPECT_TRUE(Reduces(x, axes));
    }
  }
  for (const DType dtype : FewDTypes()) EXPECT_TRUE(Reduces(Packed(dtype, {1'000'003}), {0}));
}

INSTANTIATE_TEST_SUITE_P(All, FoldTest,
                         testing::Values(kSum, kMean, kMin, kMax, kNorm, kProd, kArgmin, kArgmax),
                         FoldTest::ParamName);

class ScanTest : public FoldTest {};

TEST_P(ScanTest, GoesAlongAnyAxisOfAnyView) {
  ForAll(200, [&] {
    Shape shape = PickShape(5000);
    if (shape.empty()) shape = {1};
    Must(Scans(PickOperand(PickOne(dtypes()), shape, generator()),
               Pick(-std::ssize(shape), std::ssize(shape) - 1)));
  });
}

TEST_P(ScanTest, CarriesAcrossTilesButNotAcrossRows) {
  for (const DType dtype : dtypes()) {
    for (const int64_t tile : {2048, 4096, 8192, 32'768}) {
      for (const int64_t extra : {-1, 0, 1})
        EXPECT_TRUE(Scans(Packed(dtype, {tile + extra}, extra + 1), 0));
    }
    for (const Shape& shape : {Shape{3, 20'001}, Shape{20'001, 3}, Shape{5, 1025, 7}}) {
      const Operand x = Packed(dtype, shape);
      for (int axis = 0; axis < std::ssize(shape); ++axis) EXPECT_TRUE(Scans(x, axis));
    }
  }
}

TEST_P(ScanTest, TakesMillionsOfElementsAndMoreRowsThanAGridHas) {
  for (const DType dtype : FewDTypes()) {
    EXPECT_TRUE(Scans(Packed(dtype, {3'000'001}), 0));
    EXPECT_TRUE(Scans(Packed(dtype, {70'001, 5}), 1));
  }
}

INSTANTIATE_TEST_SUITE_P(All, ScanTest, testing::Values(kSum, kProd), FoldTest::ParamName);

using HardFoldTest = PrimitiveTest;

TEST_F(HardFoldTest, ArgmaxFindsTheFirstOfEqualsAndTheFirstNan) {
  for (const auto& [kind, extreme] : {std::pair{kArgmax, 5}, {kArgmin, -5}}) {
    const Array x = Must(session().Zeros({3'000'001}, DType::kF32));
    EXPECT_EQ(Number(x.Reduce(kind)), 0);
    for (const int64_t place : {3'000'000, 2'000'003, 77'777, 77'776}) {
      Must(Must(x.Index(0, place)).Fill(extreme));
      EXPECT_EQ(Number(x.Reduce(kind)), place);
    }
    for (const int64_t place : {2'999'999, 1'000'000}) {
      Must(Must(x.Index(0, place)).Fill(NAN));
      EXPECT_EQ(Number(x.Reduce(kind)), place);
    }
    EXPECT_EQ(Number(Must(x.Slice(0, -1, 3'000'001, -1)).Reduce(kind)), 1);
  }
}

TEST_F(HardFoldTest, ARunningSumStaysInfiniteAndKeepsCountingInF16) {
  EXPECT_TRUE(SameBits(Download(Upload(DType::kF64, {3}, {1e308, 1e308, 1}).Scan(kSum)),
                       MakeArray(DType::kF64, {3}, {1e308, INFINITY, INFINITY})));
  const Array ones = Must(session().Full({3000}, 1, DType::kF16));
  EXPECT_EQ(Download(ones.Scan(kSum)).ToDoubles().back(), 3000);
}

TEST_F(HardFoldTest, AScanGivesTheSameBitsOnEveryRun) {
  const Array x = Upload(GaussianArray(DType::kF64, {3'000'001}, 1));
  const HostArray first = Download(x.Scan(kSum));
  for (int run = 0; run < 4; ++run) EXPECT_TRUE(SameBits(Download(x.Scan(kSum)), first));
}

TEST_F(HardFoldTest, RefusesARepeatedAxisAndAScanOfAnotherKind) {
  const Array x = Must(session().Zeros({2, 3}));
  EXPECT_TRUE(Refused(x.ReduceAxes(kSum, {1, -1}), kInvalidArgument, {"twice"}));
  EXPECT_TRUE(Refused(x.Scan(kMax), kInvalidArgument, {"sum or prod"}));
}

}  // namespace
}  // namespace linalgd::test
