// The forms that the arguments of Factorize and Solve may take.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "tests/conformance/factor_checks.h"
#include "tests/support/generators.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

using SolveTest = MethodTest;
INSTANTIATE_TEST_SUITE_P(, SolveTest, MethodsAndPrecisions(), MethodTest::ParamName);

TEST_P(SolveTest, GetsEveryRightHandSideRight) {
  for (const int64_t n : kFewOrders) {
    for (const Shape& batch : {Shape{}, Shape{5}}) {
      const HostArray a = Regular(Concat(batch, {n, n}));
      const Factorization f = Factorize(a);
      for (const int64_t sides : {1, 2, 3, 4, 9, 33, 300}) {
        const HostArray b = GaussianArray(dtype(), Concat(batch, {n, sides}), sides);
        EXPECT_LT(SolveRatio(a, Download(f.Solve(Upload(b))), b), kRatioLimit)
            << ToString(b.shape());
      }
    }
  }
}

TEST_P(SolveTest, BroadcastsBatchesAsNumPyDoes) {
  struct Batches {
    Shape a, b, x;
  };
  for (const int64_t n : {3, 65}) {
    for (const auto& batches : std::vector<Batches>{{{}, {4}, {4}},
                                                    {{4}, {}, {4}},
                                                    {{1}, {4}, {4}},
                                                    {{2, 1}, {3}, {2, 3}},
                                                    {{3}, {2, 1}, {2, 3}},
                                                    {{2, 1, 3}, {2, 4, 1}, {2, 4, 3}}}) {
      const HostArray a = Regular(Concat(batches.a, {n, n}));
      const HostArray b = GaussianArray(dtype(), Concat(batches.b, {n, 2}), 2);
      const HostArray each_a = Broadcast(a, Concat(batches.x, {n, n}));
      const HostArray each_b = Broadcast(b, Concat(batches.x, {n, 2}));
      const Factorization f = Factorize(a);
      SCOPED_TRACE(ToString(a.shape()) + " and " + ToString(b.shape()));
      EXPECT_LT(SolveRatio(each_a, Download(f.Solve(Upload(b))), each_b), kRatioLimit);
      const HostArray x = Download(f.Solve(Upload(b), {.transpose = true}));
      EXPECT_LT(SolveRatio(Transposed(each_a), x, each_b), kRatioLimit);
    }
  }
}

TEST_P(SolveTest, OnlyRankOneIsAVectorUnlessTheRequestSaysSo) {
  const HostArray a = Regular({3, 3, 3});
  const Factorization f = Factorize(a);

  const HostArray one = GaussianArray(dtype(), {3}, 2);
  const HostArray x = Download(f.Solve(Upload(one)));
  ASSERT_EQ(x.shape(), (Shape{3, 3}));
  EXPECT_LT(SolveRatio(a, Reshaped(x, {3, 3, 1}), Broadcast(Reshaped(one, {3, 1}), {3, 3, 1})),
            kRatioLimit);

  const HostArray b = GaussianArray(dtype(), {3, 3}, 3);
  EXPECT_LT(SolveRatio(a, Download(f.Solve(Upload(b))), Broadcast(b, {3, 3, 3})), kRatioLimit);

  const HostArray each = Download(f.Solve(Upload(b), {.vectors = true}));
  ASSERT_EQ(each.shape(), (Shape{3, 3}));
  EXPECT_LT(SolveRatio(a, Reshaped(each, {3, 3, 1}), Reshaped(b, {3, 3, 1})), kRatioLimit);
}

TEST_P(SolveTest, TakesAnyViewsAndLeavesThemAlone) {
  ForAll(24, [&] {
    const auto n = PickOne<int64_t>({3, 8, 17, 65});
    const auto batch = PickOne<Shape>({{}, {3}, {2, 2}});
    const HostArray a = Regular(Concat(batch, {n, n}));
    const HostArray b = GaussianArray(dtype(), Concat(batch, {n, Pick(1, 3)}), 2);
    const Layout a_layout = PickWritableLayout(a.shape());
    Layout b_layout = PickWritableLayout(b.shape());
    b_layout.offset += CapacityFor({a_layout});
    // NaN lies between the elements, so that reading a gap shows.
    const int64_t capacity = CapacityFor({b_layout});
    HostArray memory = MakeArray(dtype(), {capacity}, std::vector<double>(capacity, NAN));
    Scatter(a, a_layout, memory);
    Scatter(b, b_layout, memory);

    const Array buffer = Upload(memory);
    const Factorization f = Must(session().Factorize(Must(buffer.Strided(a_layout)), method()));
    Must(FactorRatio(method(), a, ExtractParts(f)) < kRatioLimit);
    Must(SolveRatio(a, Download(f.Solve(Must(buffer.Strided(b_layout)))), b) < kRatioLimit);
    Must(SameBits(Download(buffer), memory));
  });
}

TEST_P(SolveTest, TakesInputsThatRepeatThroughZeroStrides) {
  const HostArray a = Regular({8, 8});
  const HostArray b = GaussianArray(dtype(), {8, 1}, 2);
  const Array one_a = Upload(a);
  const Array one_b = Upload(b);
  const Factorization f =
      Must(session().Factorize(Must(one_a.Strided({0, {5, 8, 8}, {0, 8, 1}})), method()));
  const HostArray x = Download(f.Solve(Must(one_b.Strided({0, {5, 8, 3}, {0, 1, 0}}))));
  EXPECT_LT(SolveRatio(Broadcast(a, {5, 8, 8}), x, Broadcast(b, {5, 8, 3})), kRatioLimit);
}

TEST_P(SolveTest, IsUnmovedByLaterWritesToTheMatrix) {
  const HostArray a = Regular({17, 17});
  const HostArray b = GaussianArray(dtype(), {17, 1}, 2);
  const Array input = Upload(a);
  const Factorization f = Must(session().Factorize(input, method()));
  Must(input.Fill(NAN));
  EXPECT_LT(SolveRatio(a, Download(f.Solve(Upload(b))), b), kRatioLimit);
  EXPECT_GT(Number(f.Rcond()), 0);
}

TEST_P(SolveTest, NanInOneRightHandSideStaysThere) {
  for (const int64_t n : kFewOrders) {
    const HostArray a = Regular({n, n});
    std::vector<double> values = GaussianArray(dtype(), {n, 2}, 2).ToDoubles();
    values[0] = NAN;
    const HostArray b = MakeArray(dtype(), {n, 2}, values);
    const HostArray x = Download(Factorize(a).Solve(Upload(b)));
    const Layout second_column = {1, {n, 1}, {2, 1}};
    EXPECT_TRUE(std::isnan(x.ToDoubles()[0])) << n;
    EXPECT_LT(SolveRatio(a, Gather(x, second_column), Gather(b, second_column)), kRatioLimit) << n;
  }
}

TEST_P(SolveTest, GetsEveryMatrixOfAHugeBatchRight) {
  // Both counts pass the 65,535 blocks of a grid's second dimension.
  for (const Shape& shape : {Shape{65'536, 4, 4}, Shape{524'281, 2, 2}}) {
    SCOPED_TRACE(ToString(shape));
    const HostArray a = Regular(shape);
    const Factorization f = Factorize(a);
    EXPECT_TRUE(Must(f.Info()) == Info(shape[0], 0));
    EXPECT_LT(FactorRatio(method(), a, ExtractParts(f)), kRatioLimit);
    const HostArray b = GaussianArray(dtype(), {shape[0], shape[1], 1}, 2);
    EXPECT_LT(SolveRatio(a, Download(f.Solve(Upload(b))), b), kRatioLimit);
  }
}

TEST_P(SolveTest, FindsTheOneFailureAtTheEndOfAHugeBatch) {
  std::vector<double> values(20'001, 1);
  values.back() = 0;
  const Factorization f = Factorize(MakeArray(dtype(), {20'001, 1, 1}, values));
  const Array x = Must(f.Solve(Upload(dtype(), {1, 1}, {1})));
  EXPECT_TRUE(Refused(x.Read(), absl::StatusCode::kFailedPrecondition, {"matrix 20000"}));
}

TEST_P(SolveTest, EmptyProblemsSucceedWithEmptyResults) {
  for (const Shape& shape : {Shape{0, 0}, Shape{0, 3, 3}, Shape{2, 0, 0}, Shape{2, 0, 3, 3}}) {
    SCOPED_TRACE(ToString(shape));
    const Factorization f = Factorize(MakeArray(dtype(), shape, {}));
    EXPECT_EQ(Must(f.Info()), Info(ElementCount(DropLast(shape, 2)), 0));
    EXPECT_EQ(Download(f.Extract(PartsOf(method())[0])).shape(), shape);
    const Shape sides = Concat(DropLast(shape, 1), {2});
    EXPECT_EQ(Download(f.Solve(Upload(dtype(), sides, {}))).shape(), sides);
    EXPECT_EQ(Download(f.Rcond()).shape(), DropLast(shape, 2));
  }
  const Factorization f = Factorize(Regular({3, 3}));
  EXPECT_EQ(Download(f.Solve(Upload(dtype(), {3, 0}, {}))).shape(), (Shape{3, 0}));
  EXPECT_EQ(Download(f.Solve(Upload(dtype(), {0, 3, 1}, {}))).shape(), (Shape{0, 3, 1}));
}

TEST_P(SolveTest, TheSameRequestGivesTheSameBits) {
  Session other = Connect();
  for (const Shape& shape : {Shape{300, 8, 8}, Shape{7, 65, 65}, Shape{513, 513}}) {
    const HostArray a = Regular(shape);
    const HostArray b = GaussianArray(dtype(), {shape.back(), 2}, 2);
    const auto run = [&](Session& where) {
      const Factorization f = Must(where.Factorize(Must(where.AsArray(a)), method()));
      std::vector<HostArray> results = ExtractParts(f);
      results.push_back(Download(f.Solve(Must(where.AsArray(b)))));
      results.push_back(Download(f.Rcond()));
      return results;
    };
    const std::vector<HostArray> first = run(session());
    for (Session* where : {&session(), &other}) {
      const std::vector<HostArray> again = run(*where);
      for (size_t i = 0; i < first.size(); ++i) EXPECT_TRUE(SameBits(again[i], first[i])) << i;
    }
  }
}

TEST_P(SolveTest, DividesByASubnormalDiagonalWhoseReciprocalOverflows) {
  const double tiny = dtype() == DType::kF32 ? 1e-40 : 1e-310;
  for (const int64_t n : {2, 40, 200}) {
    for (const int64_t row : {int64_t{0}, n - 1}) {
      Matrix a = Matrix::Identity(n);
      a(row, row) = tiny;
      const Factorization f = Factorize(MakeArray(dtype(), {n, n}, a.values));
      // LU may report a pivot by which it cannot scale the rows below.
      if (method() == Method::kLu && row == 0 && Must(f.Info()) == Info{-1}) continue;
      EXPECT_EQ(Must(f.Info()), Info{0}) << "order " << n << ", row " << row;
      for (const int64_t sides : {1, 3, 40}) {
        SCOPED_TRACE(testing::Message()
                     << "order " << n << ", row " << row << ", " << sides << " right-hand sides");
        std::vector<double> values(n * sides, 1);
        std::fill_n(values.begin() + row * sides, sides, 0);
        const HostArray b = MakeArray(dtype(), {n, sides}, values);
        const auto gives_b = [&](const SolveOptions& options) {
          const absl::StatusOr<Array> x = f.Solve(Upload(b), options);
          if (const absl::Status status = Outcome(x); !status.ok())
            return testing::AssertionFailure() << status;
          // The signs of R are free.
          return SameValues(Download(options.factor ? Map(MapKind::kAbs, *x) : x->Copy()), b,
                            Epsilon(dtype()));
        };
        for (const bool transpose : {false, true}) {
          EXPECT_TRUE(gives_b({.transpose = transpose}));
          EXPECT_TRUE(
              gives_b({.transpose = transpose, .factor = RowOf(method()).triangles.back()}));
        }
      }
    }
  }
}

using EnvironmentTest = ServerTest;

TEST_F(EnvironmentTest, CannotLowerThePrecisionOfF32) {
  setenv("NVIDIA_TF32_OVERRIDE", "1", /*replace=*/1);
  const std::unique_ptr<LocalServer> server = StartServer({});
  unsetenv("NVIDIA_TF32_OVERRIDE");
  {
    Session there = Must(Session::Connect({.address = server->address()}));
    const HostArray a = GaussianArray(DType::kF32, {2048, 2048}, 1);
    const HostArray b = GaussianArray(DType::kF32, {2048, 8}, 2);
    const Factorization f = Must(there.Factorize(Must(there.AsArray(a)), Method::kLu));
    EXPECT_LT(FactorRatio(Method::kLu, a, ExtractParts(f)), kRatioLimit);
    EXPECT_LT(SolveRatio(a, Download(f.Solve(Must(there.AsArray(b)))), b), kRatioLimit);
  }
  Must(server->Stop());
}

using LeastSquaresTest = PrecisionTest;
INSTANTIATE_TEST_SUITE_P(, LeastSquaresTest, Precisions(), PrecisionTest::ParamName);

TEST_P(LeastSquaresTest, BroadcastsOneTallMatrixOverABatchOfVectors) {
  const HostArray a = GaussianArray(dtype(), {17, 9}, 1);
  const HostArray b = GaussianArray(dtype(), {4, 17}, 2);
  const Factorization f = Must(session().Factorize(Upload(a), Method::kQr));
  const HostArray x = Download(f.Solve(Upload(b), {.vectors = true}));
  EXPECT_LT(LeastSquaresRatio(a, Transposed(x), Transposed(b)), kRatioLimit);
}

TEST_P(LeastSquaresTest, TheTransposedSystemGetsTheSolutionOfLeastNorm) {
  for (const int64_t rows : kFewOrders) {
    // The solution of least norm is the one in the range of A.
    const int64_t columns = (rows + 1) / 2;
    const HostArray a = GaussianArray(dtype(), {rows, columns}, 1);
    const HostArray x = Product(a, GaussianArray(dtype(), {columns, 2}, 2));
    const Factorization f = Must(session().Factorize(Upload(a), Method::kQr));
    EXPECT_TRUE(
        SameValues(Download(f.Solve(Upload(Product(Transposed(a), x)), {.transpose = true})), x, 0,
                   kRatioLimit * Epsilon(dtype()) * Norm1(Matrix::From(x))));
  }
}

TEST_P(LeastSquaresTest, FitsAMillionRowsToAnInterceptAndHeights) {
  constexpr int64_t kRows = 1'000'000;
  const std::vector<double> noise = GaussianArray(DType::kF64, {kRows, 2}, 1).ToDoubles();
  std::vector<double> design;
  std::vector<double> weights;
  for (int64_t i = 0; i < kRows; ++i) {
    const double height = 170 + 8 * noise[2 * i];
    design.insert(design.end(), {1, height});
    weights.push_back(-80 + 0.9 * height + noise[2 * i + 1]);
  }
  const Factorization f = Factorize(Method::kQr, {kRows, 2}, design);
  EXPECT_EQ(Must(f.Info()), Info{0});
  const HostArray b = MakeArray(dtype(), {kRows, 1}, weights);
  const HostArray x = Download(f.Solve(Upload(b)));
  EXPECT_LT(LeastSquaresRatio(MakeArray(dtype(), {kRows, 2}, design), x, b), kRatioLimit);
  // The standard errors are 0.02 and 0.0001.
  EXPECT_TRUE(SameValues(x, MakeArray(dtype(), {2, 1}, {-80, 0.9}), 2e-3));
}

}  // namespace
}  // namespace linalgd::test
