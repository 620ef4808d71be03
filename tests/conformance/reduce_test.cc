// Mean, the other reductions and Matmul, where sums lose digits or leave the range.
#include <cmath>
#include <numeric>
#include <vector>

#include "tests/conformance/model.h"
#include "tests/support/generators.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

using MeanTest = ServerTest;

TEST_F(MeanTest, OfTwentyMillionF32OnesIsExactlyOne) {
  const Array ones = Must(session().Full({20'000'000, 2}, 1, DType::kF32));
  EXPECT_EQ(Number(Must(ones.Slice(0, 0, 10'000'000)).Mean()), 1);
  EXPECT_TRUE(SameBits(Download(ones.Mean(0)), MakeArray(DType::kF32, {2}, {1, 1})));
}

TEST_F(MeanTest, OfTheLargestNumbersDoesNotOverflow) {
  for (const auto& [dtype, big] : std::vector<std::pair<DType, double>>{{DType::kF16, 65504},
                                                                        {DType::kBF16, 3e38},
                                                                        {DType::kF32, 3e38},
                                                                        {DType::kF64, 1.7e308}}) {
    const HostArray value = MakeArray(dtype, {}, {big});
    EXPECT_TRUE(SameBits(Download(Upload(Broadcast(value, {3})).Mean()), value));
    const Array many = Upload(Broadcast(value, {100'003, 3}));
    const double tolerance = kRatioLimit * Epsilon(DType::kF64);
    EXPECT_TRUE(SameValues(Download(many.Mean()), value, tolerance));
    EXPECT_TRUE(SameValues(Download(many.Mean(0)), Broadcast(value, {3}), tolerance));
    EXPECT_TRUE(SameValues(Download(many.Mean(1)), Broadcast(value, {100'003}), tolerance));
  }
}

TEST_F(MeanTest, OverflowInOneRowCostsAnotherNoDigits) {
  const Array x = Upload(DType::kF64, {3, 4},
                         {1.5e308, 1.5e308, -1.5e308, -1.5e308,  //
                          1e308, 1e308, 1e308, 1e308,            //
                          5e-324, 5e-324, 5e-324, 5e-324});
  EXPECT_EQ(Download(x.Mean(-1)).ToDoubles(), (std::vector<double>{0, 1e308, 5e-324}));
}

TEST_F(MeanTest, TakesAnyCount) {
  std::vector<double> ramp(1'048'577);
  std::iota(ramp.begin(), ramp.end(), 1);
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const Array x = Upload(dtype, {std::ssize(ramp)}, ramp);
    for (const int64_t count : {1, 2, 31, 33, 1023, 1025, 65'535, 65'536, 65'537, 1'048'577}) {
      EXPECT_EQ(Number(Must(x.Slice(0, 0, count)).Mean()), (count + 1) / 2.0) << count;
    }
  }
}

TEST_F(MeanTest, KeepsItsDigitsOverAMillionF64Values) {
  // A running sum of these is off by 10^5 eps.
  const Array x = Must(session().Full({1'000'000, 2}, 0.1));
  const HostArray tenth = MakeArray(DType::kF64, {}, {0.1});
  const double tolerance = 4 * kRatioLimit * Epsilon(DType::kF64);
  EXPECT_TRUE(SameValues(Download(x.Mean()), tenth, tolerance));
  EXPECT_TRUE(SameValues(Download(x.Mean(0)), Broadcast(tenth, {2}), tolerance));
}

TEST_F(MeanTest, PassesNanAndInfinityOn) {
  for (const DType dtype : FloatDTypes()) {
    const Array x = Upload(dtype, {4, 2}, {1, NAN, 1, INFINITY, -INFINITY, 1, INFINITY, -INFINITY});
    EXPECT_TRUE(
        SameValues(Download(x.Mean(1)), MakeArray(dtype, {4}, {NAN, INFINITY, -INFINITY, NAN})));
  }
}

TEST_F(MeanTest, OfNothingIsRefused) {
  const Array x = Must(session().Zeros({0, 3}));
  EXPECT_TRUE(Refused(Outcome(x.Mean()), kInvalidArgument, {"[0, 3]"}));
  EXPECT_TRUE(Refused(Outcome(x.Mean(0)), kInvalidArgument, {"[0, 3]"}));
  EXPECT_EQ(Download(x.Mean(1)).shape(), Shape{0});
}

TEST_F(MeanTest, GivesTheSameBitsOnEveryRun) {
  Session other = Connect();
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const HostArray values = GaussianArray(dtype, {1031, 1033}, 1);
    const Array here = Upload(values);
    const Array there = Must(other.AsArray(values));
    for (const std::optional<int> axis : std::vector<std::optional<int>>{{}, 0, 1}) {
      const HostArray first = Download(here.Mean(axis));
      for (int run = 0; run < 3; ++run) EXPECT_TRUE(SameBits(Download(here.Mean(axis)), first));
      EXPECT_TRUE(SameBits(Download(there.Mean(axis)), first));
    }
  }
}

using ReduceTest = ServerTest;

TEST_F(ReduceTest, MinAndMaxFindALoneElementAnywhereAndPassNanOn) {
  for (const DType dtype : FloatDTypes()) {
    for (const int64_t position : {0, 77'777, 300'006}) {
      const Array x = Must(session().Full({300'007}, -2, dtype));
      const ArrayView element = Must(x.Index(0, position));
      Must(element.Fill(-1));
      EXPECT_EQ(Number(x.Reduce(ReduceKind::kMax)), -1);
      Must(element.Fill(-3));
      EXPECT_EQ(Number(x.Reduce(ReduceKind::kMin)), -3);
      Must(element.Fill(NAN));
      for (const ReduceKind kind : {ReduceKind::kMin, ReduceKind::kMax, ReduceKind::kNorm}) {
        EXPECT_TRUE(std::isnan(Number(x.Reduce(kind))));
      }
    }
  }
}

TEST_F(ReduceTest, ANormNeitherOverflowsNorUnderflowsOnTheWay) {
  for (const auto& [dtype, unit] : std::vector<std::pair<DType, double>>{{DType::kF16, 0x1p12},
                                                                         {DType::kBF16, 0x1p120},
                                                                         {DType::kF32, 0x1p120},
                                                                         {DType::kF64, 0x1p1020}}) {
    const Array x = Upload(dtype, {3, 2}, {3 * unit, -4 * unit, 3 / unit, 4 / unit, 1, INFINITY});
    EXPECT_TRUE(SameValues(Download(x.Reduce(ReduceKind::kNorm, 1)),
                           MakeArray(dtype, {3}, {5 * unit, 5 / unit, INFINITY}),
                           4 * Epsilon(dtype)));
  }
}

using MatmulTest = PrimitiveTest;

TEST_F(MatmulTest, F32HasAllItsDigits) {
  // TF32 keeps 10 bits of each factor, which is 8,000 times worse.
  for (const Shape& shape : {Shape{512, 512}, Shape{20, 64, 64}, Shape{1000, 8, 8}}) {
    const HostArray a = GaussianArray(DType::kF32, shape, 1);
    const HostArray b = GaussianArray(DType::kF32, shape, 2);
    EXPECT_TRUE(SameValues(Download(Matmul(Upload(a), Upload(b))), Product(a, b), 0,
                           kRatioLimit * Epsilon(DType::kF32) * shape.back()));
  }
}

TEST_F(MatmulTest, TakesABatchOfMoreThanAGridHas) {
  const HostArray a = GaussianArray(DType::kF64, {70'001, 2, 3}, 1);
  const HostArray b = GaussianArray(DType::kF64, {70'001, 3, 2}, 2);
  EXPECT_TRUE(SameValues(Download(Matmul(Upload(a), Upload(b))), Product(a, b), 0, 1e-13));
}

TEST_F(MatmulTest, TakesEveryDtypeAndAnyViews) {
  ForAll(150, [&] {
    const DType dtype = PickOne(SomeDTypesOf({TypeRule::kAnyNumber}, Pick(0, 1)));
    const std::vector<int64_t> extents = {1, 2, 7, 16, 33, 65, 0};
    const Shape batch = PickOne<Shape>({{}, {3}, {2, 2}});
    const int64_t rows = PickOne(extents);
    const int64_t inner = PickOne(extents);
    const int64_t columns = PickOne(extents);
    const Operand a = PickOperand(dtype, Concat(batch, {rows, inner}),
                                  dtype.is_integer() ? RandomBits : SmallNumbers);
    const Operand b =
        PickOperand(dtype, Concat(PickNarrower(batch), {inner, columns}), SmallNumbers);

    const Values left = ValuesOf(a.elements);
    const Values right = ValuesOf(Broadcast(b.elements, Concat(batch, {inner, columns})));
    Values product(ElementCount(batch) * rows * columns);
    for (int64_t i = 0; i < std::ssize(product); ++i) {
      __int128_t whole = 0;
      for (int64_t k = 0; k < inner; ++k) {
        const Value x = left[i / columns * inner + k];
        const Value y = right[(i / columns / rows * inner + k) * columns + i % columns];
        product[i] += x * y;
        if (dtype.is_integer())
          whole += static_cast<__int128_t>(x.real()) * static_cast<int>(y.real());
      }
      if (dtype.is_integer()) product[i] = static_cast<uint64_t>(whole);
    }
    Must(SameValues(Download(Matmul(a.view, b.view)),
                    ArrayOf(dtype, Concat(batch, {rows, columns}), product), 1e-30));
  });
}

TEST_F(MatmulTest, DoesNotCopyAnOperandForEachOfItsRepeats) {
  const std::unique_ptr<LocalServer> server = StartServer({"--memory-limit", "64MiB"});
  {
    Session small = Must(Session::Connect({.address = server->address()}));
    const HostArray a = SmallNumbers(DType::kF64, {2, 1, 500, 500}, 1);
    const HostArray b = SmallNumbers(DType::kF64, {100, 500, 1}, 2);
    const HostArray product = Download(Matmul(Must(small.AsArray(a)), Must(small.AsArray(b))));
    const HostArray expected = Product(Broadcast(Reshaped(b, {100, 500}), {2, 100, 500}),
                                       Transposed(Reshaped(a, {2, 500, 500})));
    EXPECT_TRUE(SameValues(product, Reshaped(expected, {2, 100, 500, 1}), 1e-30));
  }
  Must(server->Stop());
}

TEST_F(MatmulTest, GivesTheSameBitsOnEveryRun) {
  const Array a = Upload(GaussianArray(DType::kF32, {65, 20'000}, 1));
  const HostArray first = Download(Matmul(a, Must(a.Transpose())));
  for (int run = 0; run < 3; ++run) {
    EXPECT_TRUE(SameBits(Download(Matmul(a, Must(a.Transpose()))), first));
  }
}

}  // namespace
}  // namespace linalgd::test
