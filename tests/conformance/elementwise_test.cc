// Fill, Scal and Map at the values and sizes where they tend to go wrong.
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "tests/support/generators.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

Scalar ScalarOf(const HostArray& element) {
  return Scalar::FromBytes(
      {reinterpret_cast<const char*>(element.bytes().data()), element.bytes().size()});
}

using FillTest = ServerTest;

TEST_F(FillTest, WritesEveryDtypeAtAnyAlignmentAndNothingElse) {
  for (const DType dtype : AllDTypes()) {
    const HostArray element = RandomBits(dtype, {}, 1);
    const HostArray before = RandomBits(dtype, {5000}, 2);
    for (const int64_t start : {0, 1, 7}) {
      for (const int64_t count : {1, 31, 4096, 4099}) {
        const Array x = Upload(before);
        Must(Must(x.Slice(0, start, count)).Fill(ScalarOf(element)));
        HostArray expected = before;
        Scatter(Broadcast(element, {count}), {start, {count}, {1}}, expected);
        EXPECT_TRUE(SameBits(Download(x), expected)) << count << " from " << start;
      }
    }
  }
}

TEST_F(FillTest, KeepsTheSignOfZeroAndTakesNanAndInfinity) {
  for (const DType dtype : FloatDTypes()) {
    for (const double value : std::vector<double>{-0.0, 0.0, NAN, -INFINITY}) {
      const Array x = Upload(dtype, {3}, {1, 2, 3});
      Must(x.Fill(value));
      const HostArray expected = MakeArray(dtype, {3}, {value, value, value});
      EXPECT_TRUE(SameValues(Download(x), expected));
      EXPECT_TRUE(SameValues(Download(session().Full({3}, value, dtype)), expected));
    }
  }
}

TEST_F(FillTest, RoundsFloatsToNearest) {
  EXPECT_EQ(Number(session().Full({}, 2049, DType::kF16)), 2048);
  EXPECT_EQ(Number(session().Full({}, 2051, DType::kF16)), 2052);
  EXPECT_EQ(Number(session().Full({}, 257.5, DType::kBF16)), 258);
  EXPECT_EQ(Number(session().Full({}, 0.1, DType::kF32)), 0.1f);
}

TEST_F(FillTest, CarriesIntegersThatADoubleCannot) {
  constexpr int64_t kSigned = std::numeric_limits<int64_t>::min() + 1;
  constexpr uint64_t kUnsigned = std::numeric_limits<uint64_t>::max() - 1;
  EXPECT_EQ(Download(session().Full({}, kSigned, DType::kI64)).values<int64_t>()[0], kSigned);
  EXPECT_EQ(Download(session().Full({}, kUnsigned, DType::kU64)).values<uint64_t>()[0], kUnsigned);
}

TEST_F(FillTest, RefusesAValueThatTheDtypeLacksAndChangesNothing) {
  const auto check = [&](DType dtype, const Scalar& value, const std::string& text) {
    const Array x = Upload(dtype, {2}, {1, 2});
    EXPECT_TRUE(Refused(Outcome(x.Fill(value)), kInvalidArgument, {text, dtype.name()}));
    EXPECT_TRUE(Refused(Outcome(Must(x.Slice(0, 0, 0)).Fill(value)), kInvalidArgument));
    EXPECT_TRUE(Refused(Outcome(session().Full({2}, value, dtype)), kInvalidArgument));
    EXPECT_EQ(Download(x).ToDoubles(), (std::vector<double>{1, 2}));
  };
  check(DType::kF16, 1e7, "1e+07");
  check(DType::kF32, 1e39, "1e+39");
  check(DType::kU8, 300, "300");
  check(DType::kU32, -1, "-1");
  check(DType::kI32, 2.5, "2.5");
  check(DType::kI64, NAN, "nan");
  check(DType::kF64, Scalar::FromBytes("abc"), "3");
}

TEST_F(FillTest, ABoxLeavesAllAroundItAlone) {
  for (const DType dtype : AllDTypes()) {
    HostArray expected = RandomBits(dtype, {11, 10, 9}, 1);
    const HostArray element = RandomBits(dtype, {}, 2);
    const Array x = Upload(expected);
    Must(Must(Must(Must(x.Slice(0, 2, 8)).Slice(1, 3, 6)).Slice(2, 4, 4)).Fill(ScalarOf(element)));
    Scatter(Broadcast(element, {8, 6, 4}), {2 * 90 + 3 * 9 + 4, {8, 6, 4}, {90, 9, 1}}, expected);
    EXPECT_TRUE(SameBits(Download(x), expected));
  }
}

TEST_F(FillTest, ReachesMoreRowsThanAGridHas) {
  HostArray expected = RandomBits(DType::kF32, {70'001, 32}, 1);
  const Array x = Upload(expected);
  Must(Must(x.Slice(1, 0, 26)).Fill(1.5));
  const Layout rows = {0, {70'001, 26}, {32, 1}};
  Scatter(Broadcast(MakeArray(DType::kF32, {}, {1.5}), rows.shape), rows, expected);
  EXPECT_TRUE(SameBits(Download(x), expected));
}

TEST_F(FillTest, EyeIsTheIdentity) {
  for (const DType dtype : {DType::kF16, DType::kF64, DType::kI32}) {
    EXPECT_TRUE(
        SameBits(Download(session().Eye(2, dtype)), MakeArray(dtype, {2, 2}, {1, 0, 0, 1})));
    EXPECT_EQ(Download(session().Eye(0, dtype)).shape(), (Shape{0, 0}));
  }
}

using ScalTest = ServerTest;

TEST_F(ScalTest, ZeroTimesNanIsNan) {
  for (const DType dtype : FloatDTypes()) {
    // The long array also goes through the kernels' wide loads.
    for (const Shape& shape : {Shape{3}, Shape{1000, 3}}) {
      const Array x = Upload(Broadcast(MakeArray(dtype, {3}, {NAN, INFINITY, -2}), shape));
      Must(x.Scal(0));
      EXPECT_TRUE(
          SameValues(Download(x), Broadcast(MakeArray(dtype, {3}, {NAN, NAN, -0.0}), shape)));
    }
  }
}

TEST_F(ScalTest, F16TakesAFactorThatItCannotHold) {
  const Array x = Upload(DType::kF16, {1}, {0.01});
  Must(x.Scal(65536));
  EXPECT_EQ(Download(x).ToDoubles()[0], 655.5);
}

TEST_F(ScalTest, KeepsSubnormalNumbers) {
  for (const auto& [dtype, tiny] :
       std::vector<std::pair<DType, double>>{{DType::kF16, 0x1p-23},
                                             {DType::kBF16, 0x1p-132},
                                             {DType::kF32, 0x1p-148},
                                             {DType::kF64, 0x1p-1073}}) {
    const Array x = Upload(dtype, {1}, {tiny});
    Must(x.Scal(-0.5));
    EXPECT_EQ(Download(x).ToDoubles()[0], -tiny / 2) << dtype.name();
  }
}

TEST_F(ScalTest, ByOneKeepsEveryBit) {
  for (const DType dtype : FloatDTypes()) {
    const HostArray bits = RandomBits(dtype, {10'000}, 1);
    const Array x = Upload(bits);
    Must(x.Scal(1));
    EXPECT_TRUE(SameBits(Download(x), bits));
  }
}

TEST_F(ScalTest, ReachesEachOfAMillionUnalignedElementsOnce) {
  for (const DType dtype : FloatDTypes()) {
    const HostArray before = GaussianArray(dtype, {1'000'005}, 1);
    const Array x = Upload(before);
    Must(Must(x.Slice(0, 1, 1'000'003)).Scal(-2));
    std::vector<double> expected = before.ToDoubles();
    for (size_t i = 1; i + 1 < expected.size(); ++i) expected[i] *= -2;
    EXPECT_TRUE(SameBits(Download(x), MakeArray(dtype, before.shape(), expected)));
  }
}

TEST_F(ScalTest, ThousandsOfQueuedOpsRunOnceEachAndInOrder) {
  const Array x = Upload(DType::kF64, {2}, {0, 1});
  const Array one = Upload(DType::kF64, {}, {1});
  std::vector<double> expected = {0, 1};
  for (int i = 0; i < 1500; ++i) {
    Must(x.Scal(-1.001));
    Must(MapInto(x, MapKind::kAdd, x, one));
    // Stored before the sum, so that no compiler fuses the two roundings.
    for (volatile double& value : expected) {
      value = value * -1.001;
      value = value + 1;
    }
  }
  EXPECT_EQ(Download(x).ToDoubles(), expected);
}

using MapTest = ServerTest;

TEST_F(MapTest, FollowsIeeeRulesAndPassesNanOn) {
  for (const DType dtype : FloatDTypes()) {
    const Array a = Upload(dtype, {5}, {NAN, 1, 0, -1, INFINITY});
    const Array b = Upload(dtype, {5}, {1, NAN, 0, 0, INFINITY});
    const auto gives = [&](MapKind kind, const std::vector<double>& values) {
      const HostArray result = Download(IsBinary(kind) ? Map(kind, a, b) : Map(kind, a));
      return SameValues(result, MakeArray(dtype, {5}, values));
    };
    EXPECT_TRUE(gives(MapKind::kMinimum, {NAN, NAN, 0, -1, INFINITY}));
    EXPECT_TRUE(gives(MapKind::kMaximum, {NAN, NAN, 0, 0, INFINITY}));
    EXPECT_TRUE(gives(MapKind::kSubtract, {NAN, NAN, 0, -1, NAN}));
    EXPECT_TRUE(gives(MapKind::kDivide, {NAN, NAN, NAN, -INFINITY, NAN}));
    EXPECT_TRUE(gives(MapKind::kPower, {NAN, 1, 1, 1, INFINITY}));
    EXPECT_TRUE(gives(MapKind::kNegate, {NAN, -1, -0.0, 1, -INFINITY}));
    EXPECT_TRUE(gives(MapKind::kSqrt, {NAN, 1, 0, NAN, INFINITY}));
    EXPECT_TRUE(gives(MapKind::kLog, {NAN, 0, -INFINITY, NAN, INFINITY}));
  }
}

TEST_F(MapTest, AddingItsOwnTransposeMakesAMatrixSymmetric) {
  const HostArray before = GaussianArray(DType::kF64, {2, 513, 513}, 1);
  const Array p = Upload(before);
  Must(MapInto(p, MapKind::kAdd, p, Must(p.Transpose())));
  std::vector<double> expected = Transposed(before).ToDoubles();
  for (size_t i = 0; i < expected.size(); ++i) expected[i] += before.values<double>()[i];
  EXPECT_TRUE(SameBits(Download(p), MakeArray(DType::kF64, before.shape(), expected)));
}

}  // namespace
}  // namespace linalgd::test
