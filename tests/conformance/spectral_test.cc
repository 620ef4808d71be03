// Eigh, SVD and least squares of any rank.
#include <cmath>
#include <numbers>
#include <vector>

#include "tests/conformance/factor_checks.h"
#include "tests/support/generators.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/spectra.h"

namespace linalgd::test {
namespace {

// Both sides of each switch between kernels.
constexpr int64_t kSpectralOrders[] = {1,  2,  3,  4,  5,  8,  9,  16,  17, 24,
                                       25, 32, 33, 48, 49, 64, 65, 128, 129};
// One for each family of kernels.
constexpr int64_t kFewSpectralOrders[] = {3, 17, 65, 129};

class SpectralTest : public MethodTest {
 protected:
  static Part Values() { return method() == Method::kEigh ? Part::kW : Part::kS; }

  static HostArray Batch(int64_t rows, int64_t columns) {
    std::vector<HostArray> items;
    for (HardMatrix& matrix : HardMatrices(method(), dtype(), rows, columns))
      items.push_back(std::move(matrix.a));
    return Stack(items);
  }

  // With a matrix that holds `bad` in the middle of the batch.
  void CheckAccuracy(int64_t rows, int64_t columns, double bad) {
    const std::vector<HardMatrix> matrices = HardMatrices(method(), dtype(), rows, columns);
    const int64_t middle = std::ssize(matrices) / 2;
    std::vector<HostArray> items;
    items.reserve(matrices.size() + 1);
    for (const HardMatrix& matrix : matrices) items.push_back(matrix.a);
    std::vector<double> values = items[0].ToDoubles();
    values[(rows - 1) * columns] = bad;
    items.insert(items.begin() + middle, MakeArray(dtype(), {rows, columns}, values));

    const Factorization f = Factorize(Stack(items));
    const Info info = Must(f.Info());
    const std::vector<HostArray> parts = ExtractParts(f);
    for (int64_t i = 0; i < std::ssize(items); ++i) {
      SCOPED_TRACE(absl::StrCat(i == middle ? "bad" : matrices[i - (i > middle)].name, ", ", rows,
                                " x ", columns));
      std::vector<HostArray> own(parts.size());
      std::ranges::transform(parts, own.begin(),
                             [&](const HostArray& part) { return Item(part, i); });
      EXPECT_EQ(info[i], i == middle ? -1 : 0);
      if (i == middle) {
        EXPECT_TRUE(std::ranges::all_of(own, IsAllNan));
      } else {
        EXPECT_LT(FactorRatio(method(), items[i], own), kRatioLimit);
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, SpectralTest,
                         testing::Combine(testing::Values(Method::kEigh, Method::kSvd),
                                          Precisions()),
                         MethodTest::ParamName);

TEST_P(SpectralTest, MeetsLapacksRatiosBesideABadMatrix) {
  for (const int64_t n : kSpectralOrders) CheckAccuracy(n, n, n % 2 == 0 ? NAN : INFINITY);
  if (method() == Method::kEigh) return;
  for (const auto& [m, n] : {std::pair{7, 1}, {16, 4}, {100, 3}, {300, 33}, {140, 129}}) {
    CheckAccuracy(m, n, NAN);
    CheckAccuracy(n, m, -INFINITY);
  }
}

TEST_P(SpectralTest, OneLargeMatrixOfEachKindMeetsThemToo) {
  for (const HardMatrix& matrix : HardMatrices(method(), dtype(), 200, 200)) {
    EXPECT_LT(FactorRatio(method(), matrix.a, ExtractParts(Factorize(matrix.a))), kRatioLimit)
        << matrix.name;
  }
}

TEST_P(SpectralTest, ValuesAloneAreTheSameValues) {
  for (const int64_t n : kFewSpectralOrders) {
    const Array a = Upload(Batch(method() == Method::kSvd && n == 17 ? 40 : n, n));
    const HostArray full = Download(Must(session().Factorize(a, method())).Extract(Values()));
    const Factorization f = Must(session().Factorize(a, method(), {.values_only = true}));
    const HostArray alone = Download(f.Extract(Values()));
    for (int64_t i = 0; i < a.shape()[0]; ++i) {
      const std::vector<double> values = Item(full, i).ToDoubles();
      const double largest = std::max(std::abs(values.front()), std::abs(values.back()));
      EXPECT_TRUE(SameValues(Item(alone, i), Item(full, i), 0,
                             largest * (kRatioLimit * n * Epsilon(dtype()))))
          << i << " of order " << n;
    }
    EXPECT_TRUE(Refused(f.Solve(a), kInvalidArgument, {"values only"}));
    EXPECT_TRUE(Refused(f.Extract(PartsOf(method()).back()), kInvalidArgument, {"values only"}));
  }
}

TEST_P(SpectralTest, AMatrixHasTheSameBitsInAnyLayoutAndAtAnyPlaceOfALargeBatch) {
  for (const int64_t n : {3, 17, 65}) {
    const HostArray a = Batch(n, n);
    // A GPU may have other kernels for up to a thousand matrices.
    const Array plain = Upload(a);
    const ArrayView some =
        Must(plain.Strided({0, Concat({OnGpu() ? 64 : 1}, a.shape()), {0, n * n, n, 1}}));
    const Factorization expected = Must(session().Factorize(some, method()));
    // On a GPU, enough for the rotations not to fit in one round.
    const int64_t copies = OnGpu() ? (1 << 23) / ElementCount(a.shape()) : 3;
    const Array turned = Upload(Transposed(a));
    const ArrayView many = Must(turned.Strided({0, Concat({copies}, a.shape()), {0, n * n, 1, n}}));
    const Factorization f = Must(session().Factorize(many, method()));
    for (const Part part : PartsOf(method())) {
      EXPECT_TRUE(SameBits(Download(Must(f.Extract(part)).Index(0, -1)),
                           Download(Must(expected.Extract(part)).Index(0, 0))))
          << n;
    }
  }
}

TEST_P(SpectralTest, SolvesWithTheLeastNormForAnyShapeAndRank) {
  ForAll(25, [&] {
    const auto n = PickOne<int64_t>({2, 3, 5, 17});
    const int64_t longer = method() == Method::kEigh ? n : n + PickOne<int64_t>({0, 1, 20});
    const int64_t rank = Pick(1, n);
    const int64_t seed = Pick(1, 1000);
    // Small integers, so that the rank is exact, and a heavy diagonal, so that it is clear.
    const auto factor = [&](int64_t rows, int64_t from) {
      std::vector<double> values = GaussianArray(DType::kF64, {rows, rank}, from).ToDoubles();
      for (double& value : values) value = std::round(value);
      for (int64_t i = 0; i < rank; ++i) values[i * rank + i] = 24;
      return MakeArray(dtype(), {rows, rank}, values);
    };
    HostArray a = Product(factor(longer, seed),
                          Transposed(factor(n, method() == Method::kEigh ? seed : seed + 1)));
    if (Pick(0, 1) == 1) a = Transposed(a);
    const Factorization f = Factorize(a);
    const bool transpose = Pick(0, 1) == 1;
    if (transpose) a = Transposed(a);
    // Of all solutions, only that of least norm lies in the span of the rows.
    const HostArray x = Product(Transposed(a), GaussianArray(dtype(), {a.shape()[0], 2}, seed + 2));
    const HostArray found = Download(f.Solve(Upload(Product(a, x)), {.transpose = transpose}));
    Must(SameValues(found, x, 0, 1000 * Epsilon(dtype()) * Norm1(Matrix::From(x))));
  });
}

TEST_P(SpectralTest, TheToleranceSaysWhichValuesCount) {
  const Array a = Upload(dtype(), {2, 2}, {-4, 0, 0, 0x1p-8});
  const Array b = Upload(dtype(), {2}, {4, 1});
  EXPECT_EQ(Download(Must(session().Factorize(a, method())).Solve(b)).ToDoubles(),
            (std::vector<double>{-1, 256}));
  const Factorization f = Must(session().Factorize(a, method(), {.tolerance = 0.01}));
  EXPECT_EQ(Download(f.Solve(b)).ToDoubles(), (std::vector<double>{-1, 0}));
  EXPECT_EQ(Number(f.Rcond()), 0x1p-10);
}

TEST_P(SpectralTest, AFailedMatrixIsRefusedOrNan) {
  const Factorization f =
      Factorize(MakeArray(dtype(), {3, 2, 2}, {2, 0, 0, 1, NAN, 2, 2, 1, 0, 0, 0, 0}));
  const Array b = Upload(dtype(), {2}, {2, 2});
  EXPECT_TRUE(Refused(Outcome(f.Solve(b)), kFailedPrecondition, {"matrix 1", "NaN"}));
  EXPECT_TRUE(Refused(Outcome(f.Extract(Values())), kFailedPrecondition, {"matrix 1"}));
  EXPECT_TRUE(SameValues(Download(f.Solve(b, {.allow_failed = true})),
                         MakeArray(dtype(), {3, 2}, {1, 2, NAN, NAN, 0, 0}), 0, 1e-6));
  EXPECT_TRUE(SameValues(Download(f.Rcond()), MakeArray(dtype(), {3}, {0.5, NAN, 0})));
}

TEST_P(SpectralTest, AValueThatOverflowsIsAFailure) {
  const double huge = dtype() == DType::kF32 ? 3e38 : 1e308;
  for (const int64_t n : kFewSpectralOrders) {
    const Array a = Must(session().Full({n, n}, huge, dtype()));
    EXPECT_EQ(Must(Must(session().Factorize(a, method())).Info()), Info{-1}) << n;
  }
}

TEST_P(SpectralTest, EmptyMatricesAndBatchesHaveEmptyParts) {
  for (const Shape& shape : {Shape{0, 0}, Shape{0, 3, 3}, Shape{2, 0, 0}}) {
    const Factorization f = Factorize(MakeArray(dtype(), shape, {}));
    for (const HostArray& part : ExtractParts(f)) EXPECT_EQ(ElementCount(part.shape()), 0);
    EXPECT_EQ(Download(f.Rcond()).ToDoubles(),
              std::vector<double>(ElementCount(DropLast(shape, 2)), 1));
  }
}

class EighTest : public PrecisionTest {
 protected:
  // To a few units in the last place of the largest.
  void ExpectValues(const Shape& shape, const std::vector<double>& a,
                    const std::vector<double>& values) {
    const double largest = std::max(std::abs(values.front()), std::abs(values.back()));
    EXPECT_TRUE(SameValues(Download(Factorize(Method::kEigh, shape, a).Extract(Part::kW)),
                           MakeArray(dtype(), {shape[0]}, values), 0,
                           12 * Epsilon(dtype()) * largest));
  }
};

INSTANTIATE_TEST_SUITE_P(, EighTest, Precisions(), PrecisionTest::ParamName);

TEST_P(EighTest, GivesKnownValues) {
  using std::numbers::sqrt2;
  ExpectValues({3, 3}, {10, 2, 2, 2, 13, 4, 2, 4, 13}, {9, 9, 18});
  ExpectValues({3, 3}, {-2, 1, 0, 1, -2, 1, 0, 1, -2}, {-2 - sqrt2, -2, -2 + sqrt2});
  ExpectValues({2, 2}, {2e-30, 1e-30, 1e-30, 2e-30}, {1e-30, 3e-30});
}

TEST_P(EighTest, ReadsTheLowerTriangleAlone) {
  for (const int64_t n : kFewSpectralOrders) {
    const HostArray a = HardMatrices(Method::kEigh, dtype(), n, n)[0].a;
    std::vector<double> lower = a.ToDoubles();
    for (int64_t i = 0; i < n; ++i)
      std::fill(lower.begin() + i * n + i + 1, lower.begin() + (i + 1) * n, NAN);
    EXPECT_LT(FactorRatio(Method::kEigh, a, ExtractParts(Factorize(Method::kEigh, {n, n}, lower))),
              kRatioLimit)
        << n;
  }
}

TEST_P(EighTest, AnOuterProductHasOneValueAndOrthonormalVectors) {
  constexpr int64_t kOrder = 512;
  std::vector<double> v(kOrder);
  for (int64_t i = 0; i < kOrder; i += 2) v[i] = 1;
  const HostArray column = MakeArray(dtype(), {kOrder, 1}, v);
  const HostArray a = Product(column, Transposed(column));
  const std::vector<HostArray> parts =
      ExtractParts(Must(session().Factorize(Upload(a), Method::kEigh)));
  EXPECT_LT(FactorRatio(Method::kEigh, a, parts), kRatioLimit);
  std::vector<double> values(kOrder);
  values.back() = 256;
  EXPECT_TRUE(SameValues(parts[0], MakeArray(dtype(), {kOrder}, values), 0,
                         256 * kOrder * Epsilon(dtype())));
}

TEST_P(EighTest, EachOfMillionsOfMatricesGetsItsValues) {
  const int64_t count = OnGpu() ? 2'200'000 : 70'000;
  const Array one = Upload(dtype(), {2, 2}, {2, 1, 1, 2});
  const ArrayView all = Must(one.Strided({0, {count, 2, 2}, {0, 2, 1}}));
  const Array values = Must(Must(session().Factorize(all, Method::kEigh)).Extract(Part::kW));
  for (const ReduceKind end : {ReduceKind::kMin, ReduceKind::kMax}) {
    EXPECT_TRUE(SameValues(Download(values.Reduce(end, 0)), MakeArray(dtype(), {2}, {1, 3}),
                           8 * Epsilon(dtype())));
  }
}

using SvdTest = PrecisionTest;
INSTANTIATE_TEST_SUITE_P(, SvdTest, Precisions(), PrecisionTest::ParamName);

TEST_P(SvdTest, GivesKnownSolutionsOfLeastNorm) {
  const double error = 64 * Epsilon(dtype());
  const Factorization batch =
      Factorize(Method::kSvd, {2, 3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 2, 0, 0, 0, 4, 0, 0, 0});
  EXPECT_TRUE(SameValues(Download(batch.Extract(Part::kS)),
                         MakeArray(dtype(), {2, 3}, {1, 1, 1, 4, 2, 0}), 0, error));
  EXPECT_TRUE(SameValues(Download(batch.Solve(Upload(dtype(), {3}, {2, 2, 2}))),
                         MakeArray(dtype(), {2, 3}, {2, 2, 2, 0, 1, 0.5}), 0, error));
  EXPECT_TRUE(SameValues(
      Download(Factorize(Method::kSvd, {1, 3}, {1, 2, 2}).Solve(Upload(dtype(), {1}, {18}))),
      MakeArray(dtype(), {3}, {2, 4, 4}), 0, error));
}

TEST_P(SvdTest, AVeryTallMatrixMeetsTheRatios) {
  const HostArray a = GaussianArray(dtype(), {20'001, 5}, 1);
  EXPECT_LT(FactorRatio(Method::kSvd, a,
                        ExtractParts(Must(session().Factorize(Upload(a), Method::kSvd)))),
            kRatioLimit);
}

TEST_P(SvdTest, AMillionRowsKeepASmallColumnAndLoseARepeatedOne) {
  constexpr int64_t kRows = 1'000'000;
  std::vector<double> a = GaussianArray(dtype(), {kRows, 3}, 1).ToDoubles();
  std::vector<double> b(kRows);
  for (int64_t i = 0; i < kRows; ++i) {
    a[3 * i + 1] /= 64;
    a[3 * i + 2] = a[3 * i];
    b[i] = 2 * a[3 * i] + a[3 * i + 1];
  }
  const Factorization f = Factorize(Method::kSvd, {kRows, 3}, a);
  EXPECT_TRUE(SameValues(Download(f.Solve(Upload(dtype(), {kRows}, b))),
                         MakeArray(dtype(), {3}, {1, 1, 1}), 1e-2));
}

TEST_P(SvdTest, TooManyValuesAreRefusedAtOnce) {
  const Array one = Upload(dtype(), {1}, {1});
  const ArrayView a = Must(one.Strided({0, {16'385, 16'385}, {0, 0}}));
  EXPECT_TRUE(Refused(session().Factorize(a, Method::kSvd), kResourceExhausted, {"16384"}));
}

}  // namespace
}  // namespace linalgd::test
