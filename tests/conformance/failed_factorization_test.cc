// A factorization that fails is reported for its matrix, and is never passed off as a result.
#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/conformance/factor_checks.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

HostArray WithElements(const HostArray& array, const Layout& where, double value) {
  std::vector<double> values = array.ToDoubles();
  for (const int64_t position : Positions(where)) values[position] = value;
  return MakeArray(array.dtype(), array.shape(), values);
}

using InfoTest = PrecisionTest;
INSTANTIATE_TEST_SUITE_P(, InfoTest, Precisions(), PrecisionTest::ParamName);

TEST_P(InfoTest, LuWithSubnormalPivotsIsRightOrReported) {
  const double a = dtype() == DType::kF64 ? 1e-310 : 1e-40;
  const Factorization f = Factorize(Method::kLu, {2, 2}, {0, a, a, 0});
  if (Must(f.Info()) == Info{-1}) {
    EXPECT_TRUE(Refused(Outcome(f.Extract(Part::kU)), kFailedPrecondition));
    return;
  }
  EXPECT_EQ(Must(f.Info()), Info{0});
  const std::vector<HostArray> parts = ExtractParts(f);
  EXPECT_EQ(parts[0].ToDoubles(), (std::vector<double>{1, 0, 0, 1}));
  EXPECT_EQ(parts[1].ToDoubles(), MakeArray(dtype(), {4}, {a, 0, 0, a}).ToDoubles());
  EXPECT_TRUE(SameBits(parts[2], MakeArray(DType::kI64, {2}, {1, 0})));
  EXPECT_TRUE(SameValues(Download(f.Solve(Upload(dtype(), {2}, {a, -a}))),
                         MakeArray(dtype(), {2}, {-1, 1}), 4 * Epsilon(dtype())));
}

TEST_P(InfoTest, LuOfOnesFailsAtStepTwoWithTrueFactors) {
  const std::vector<double> ones(9, 1);
  const Factorization f = Factorize(Method::kLu, {3, 3}, ones);
  EXPECT_EQ(Must(f.Info()), Info{2});
  EXPECT_EQ(FactorRatio(Method::kLu, MakeArray(dtype(), {3, 3}, ones), ExtractParts(f)), 0);
  EXPECT_TRUE(
      Refused(Outcome(f.Solve(Upload(dtype(), {3}, {1, 1, 1}))), kFailedPrecondition, {"2"}));
}

TEST_P(InfoTest, LuKeepsANanThatPivotingWouldLose) {
  const Factorization f = Factorize(Method::kLu, {2, 2}, {0, 1, NAN, 1});
  EXPECT_EQ(Must(f.Info()), Info{-1});
  std::vector<double> p = Download(f.Extract(Part::kP, /*allow_failed=*/true)).ToDoubles();
  std::ranges::sort(p);
  EXPECT_EQ(p, (std::vector<double>{0, 1}));
}

TEST_P(InfoTest, LuWhoseFactorsOverflowIsNotFinite) {
  const double big = dtype() == DType::kF64 ? 1.7e308 : 3e38;
  EXPECT_EQ(Must(Factorize(Method::kLu, {2, 2}, {big, big, -big, big}).Info()), Info{-1});
}

TEST_P(InfoTest, CholeskyNamesTheFirstMinorThatIsNotPositive) {
  EXPECT_EQ(Must(Factorize(Method::kCholesky, {2, 2}, {1, 1, 1, 1}).Info()), Info{2});
  EXPECT_EQ(Must(Factorize(Method::kCholesky, {2, 2}, {1, 2, 2, 1}).Info()), Info{2});
  EXPECT_EQ(Must(Factorize(Method::kCholesky, {2, 2}, {-1, 0, 0, -1}).Info()), Info{1});
}

TEST_P(InfoTest, CholeskyReportsNanAloneAndInABatch) {
  EXPECT_EQ(Must(Factorize(Method::kCholesky, {2, 2}, {1, NAN, NAN, 1}).Info()), Info{-1});
  const Factorization f =
      Factorize(Method::kCholesky, {3, 2, 2}, {1, 0, 0, 1, 1, NAN, NAN, 1, 4, 0, 0, 4});
  EXPECT_EQ(Must(f.Info()), (Info{0, -1, 0}));
}

TEST_P(InfoTest, CholeskyIgnoresTheUpperTriangleEvenIfItIsNan) {
  for (const int64_t n : kFewOrders) {
    const HostArray root = GaussianArray(dtype(), {2, n, 2 * n}, 1);
    const HostArray a = Product(root, Transposed(root));
    std::vector<double> values = a.ToDoubles();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (i % n > i / n % n) values[i] = NAN;
    }
    const Factorization clean = Factorize(Method::kCholesky, a.shape(), a.ToDoubles());
    const Factorization f = Factorize(Method::kCholesky, a.shape(), values);
    EXPECT_EQ(Must(f.Info()), (Info{0, 0})) << n;
    EXPECT_TRUE(SameBits(ExtractParts(f)[0], ExtractParts(clean)[0]));
    EXPECT_TRUE(SameBits(Download(f.Rcond()), Download(clean.Rcond())));
  }
}

TEST_P(InfoTest, QrAtTheTopOfTheRangeIsRightOrReported) {
  const double big = dtype() == DType::kF64 ? 1e308 : 2e38;
  const Factorization f = Factorize(Method::kQr, {2, 1}, {big, big});
  if (Must(f.Info()) == Info{-1}) {
    EXPECT_TRUE(Refused(Outcome(f.Extract(Part::kR)), kFailedPrecondition));
    return;
  }
  EXPECT_EQ(Must(f.Info()), Info{0});
  const std::vector<HostArray> parts = ExtractParts(f);
  EXPECT_TRUE(SameValues(Product(parts[0], parts[1]), MakeArray(dtype(), {2, 1}, {big, big}),
                         kRatioLimit * Epsilon(dtype())));
}

TEST_P(InfoTest, QrFindsTwoEqualColumns) {
  std::vector<HostArray> matrices = {MakeArray(dtype(), {2, 2}, {1, 1, 5, 5})};
  for (const int64_t rows : {3, 1031, 100'000}) {
    matrices.push_back(Broadcast(GaussianArray(dtype(), {rows, 1}, 1), {rows, 2}));
  }
  for (const HostArray& a : matrices) {
    SCOPED_TRACE(ToString(a.shape()));
    const Factorization f = Must(session().Factorize(Upload(a), Method::kQr));
    EXPECT_EQ(Must(f.Info()), Info{2});
    const Array b = Must(session().Full({a.shape()[0]}, 1, dtype()));
    EXPECT_TRUE(Refused(Outcome(f.Solve(b)), kFailedPrecondition));
  }
}

TEST_P(InfoTest, QrJudgesEachColumnByItsOwnNormAndTheTolerance) {
  const Array a = Upload(dtype(), {2, 2}, {1, 1e-12, 0, 1e-15});
  EXPECT_EQ(Must(Must(session().Factorize(a, Method::kQr)).Info()), Info{0});
  EXPECT_EQ(Must(Must(session().Factorize(a, Method::kQr, {.tolerance = 9e-4})).Info()), Info{0});
  EXPECT_EQ(Must(Must(session().Factorize(a, Method::kQr, {.tolerance = 11e-4})).Info()), Info{2});
}

using FailedMatrixTest = MethodTest;
INSTANTIATE_TEST_SUITE_P(, FailedMatrixTest, MethodsAndPrecisions(), MethodTest::ParamName);

TEST_P(FailedMatrixTest, ANumberThatIsNotFiniteFailsItsMatrixAlone) {
  for (const int64_t n : kFewOrders) {
    const HostArray good = Regular({n, n});
    std::vector<HostArray> items = {good};
    for (const int64_t position : {int64_t{0}, (n - 1) * n, n * n - 1}) {
      items.push_back(WithElements(good, {position}, NAN));
      items.push_back(WithElements(good, {position}, INFINITY));
    }
    items.push_back(good);
    EXPECT_EQ(Must(Factorize(items[3]).Info()), Info{-1}) << n;

    const Factorization f = Factorize(Stack(items));
    EXPECT_EQ(Must(f.Info()), (Info{0, -1, -1, -1, -1, -1, -1, 0})) << n;
    const HostArray b = GaussianArray(dtype(), {n, 1}, 2);
    const HostArray x = Download(f.Solve(Upload(b), {.allow_failed = true}));
    for (const int64_t i : {0, 7}) EXPECT_LT(SolveRatio(good, Item(x, i), b), kRatioLimit) << n;
    for (int64_t i = 1; i < 7; ++i) EXPECT_TRUE(IsAllNan(Item(x, i))) << n;
  }
}

TEST_P(FailedMatrixTest, ARefusalNamesTheFirstFailureAndTheirCount) {
  // Matrices 37, 39, ... 61.
  const Factorization f = Factorize(WithElements(Regular({70, 3, 3}), {37 * 9, {13}, {18}}, NAN));
  const Array b = Upload(dtype(), {3}, {1, 2, 3});
  const Part triangle = method() == Method::kQr ? Part::kR : Part::kL;
  std::vector<absl::Status> refusals = {
      Outcome(f.Solve(b)), Outcome(f.Solve(b, {.factor = triangle})), Outcome(f.Extract(triangle))};
  if (method() != Method::kQr) refusals.push_back(Outcome(f.Logdet()));
  for (const absl::Status& refusal : refusals) {
    EXPECT_TRUE(Refused(refusal, kFailedPrecondition, {"37", "13"}));
  }
  EXPECT_EQ(Must(f.Info())[37], -1);
}

TEST_P(FailedMatrixTest, AllowFailedGivesNanForThoseMatricesOnly) {
  const HostArray good = Regular({3, 8, 8});
  const auto results = [&](const HostArray& a) {
    const Factorization f = Factorize(a);
    std::vector<HostArray> all = ExtractParts(f);
    if (method() == Method::kLu) all.pop_back();  // P holds integers.
    all.push_back(Download(f.Rcond()));
    if (method() != Method::kQr) {
      const Factorization::SignAndLog logdet = Must(f.Logdet(/*allow_failed=*/true));
      all.push_back(Download(logdet.sign));
      all.push_back(Download(logdet.log));
    }
    return all;
  };
  const std::vector<HostArray> expected = results(good);
  const std::vector<HostArray> actual = results(WithElements(good, {64}, NAN));
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(SameBits(Item(actual[i], 0), Item(expected[i], 0))) << i;
    EXPECT_TRUE(IsAllNan(Item(actual[i], 1))) << i;
    EXPECT_TRUE(SameBits(Item(actual[i], 2), Item(expected[i], 2))) << i;
  }
}

TEST_P(FailedMatrixTest, AllowFailedFollowsAMatrixThroughABroadcast) {
  const HostArray a = WithElements(Regular({2, 3, 3}), {9}, NAN);
  const HostArray b = GaussianArray(dtype(), {4, 1, 3, 2}, 2);
  const HostArray x = Download(Factorize(a).Solve(Upload(b), {.allow_failed = true}));
  for (int64_t i = 0; i < 4; ++i) {
    EXPECT_LT(SolveRatio(Item(a, 0), Item(Item(x, i), 0), Item(Item(b, i), 0)), kRatioLimit);
    EXPECT_TRUE(IsAllNan(Item(Item(x, i), 1)));
  }
}

TEST_P(FailedMatrixTest, ASingularLuOrQrStillServesAllButSolve) {
  for (const int64_t n : kFewOrders) {
    SCOPED_TRACE(n);
    // Column 1 of the middle matrix is zero.
    const HostArray a = WithElements(Regular({3, n, n}), {n * n + 1, {n}, {n}}, 0);
    const Factorization f = Factorize(a);
    EXPECT_EQ(Must(f.Info()), (Info{0, 2, 0}));
    EXPECT_TRUE(
        Refused(Outcome(f.Solve(Must(session().Zeros({n}, dtype())))), kFailedPrecondition));
    const std::vector<double> rcond = Download(f.Rcond()).ToDoubles();
    EXPECT_TRUE(rcond[0] > 0 && rcond[2] > 0);

    if (method() == Method::kCholesky) {
      EXPECT_TRUE(Refused(Outcome(f.Extract(Part::kL)), kFailedPrecondition));
      EXPECT_TRUE(Refused(Outcome(f.Logdet()), kFailedPrecondition));
      EXPECT_TRUE(std::isnan(rcond[1]));
      continue;
    }
    std::vector<HostArray> parts;
    for (const Part part : PartsOf(method())) parts.push_back(Download(f.Extract(part)));
    EXPECT_LT(FactorRatio(method(), a, parts), kRatioLimit);
    EXPECT_EQ(rcond[1], 0);
    if (method() == Method::kLu) {
      const Factorization::SignAndLog logdet = Must(f.Logdet());
      EXPECT_EQ(Download(logdet.sign).ToDoubles()[1], 0);
      EXPECT_EQ(Download(logdet.log).ToDoubles()[1], -INFINITY);
    }
  }
}

}  // namespace
}  // namespace linalgd::test
