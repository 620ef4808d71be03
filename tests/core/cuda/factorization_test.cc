// Factorizations and solves on the GPU pass LAPACK's tests, on both sides of each switch between
// kernels that lies beyond the batched ones.

#include "core/factorization.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/array_ops.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

using test::kRatioLimit;
using test::MatrixKind;
using test::Must;
using test::Product;
using test::SolveRatio;
using test::Transposed;

constexpr Method kMethods[] = {Method::kLu, Method::kCholesky, Method::kQr};

class GpuFactorizationTest : public GpuTest, public testing::WithParamInterface<DType> {
 protected:
  static DType dtype() { return GetParam(); }

  std::unique_ptr<Factorization> Factorize(Method method, const HostArray& a) {
    return Must(
        Factorization::Compute(stream(), method, Must(Buffer::FromHost(stream(), a)).view()));
  }

  std::vector<double> Info(const Factorization& f) {
    return Must(ToHost(stream(), f.Info())).ToDoubles();
  }

  HostArray Extract(const Factorization& f, Part part) {
    return Must(ToHost(stream(), Must(f.Extract(stream(), part, true)).view()));
  }

  HostArray Solve(const Factorization& f, const HostArray& b, const SolveOptions& options = {}) {
    const Buffer sides = Must(Buffer::FromHost(stream(), b));
    return Must(ToHost(stream(), Must(f.Solve(stream(), sides.view(), options)).view()));
  }

  double FactorRatio(const Factorization& f, const HostArray& a) {
    if (f.type().method == Method::kCholesky) return test::CholeskyRatio(a, Extract(f, Part::kL));
    if (f.type().method == Method::kQr) {
      return test::QrRatio(a, Extract(f, Part::kQ), Extract(f, Part::kR));
    }
    return test::LuRatio(a, Extract(f, Part::kL), Extract(f, Part::kU), Extract(f, Part::kP));
  }

  // Solves for right-hand sides made from a known solution, which shows an unstable solve best.
  double RatioOfSolve(const Factorization& f, const HostArray& a, int64_t count,
                      const SolveOptions& options = {}) {
    const HostArray matrix = options.transpose ? Transposed(a) : a;
    const Shape unknowns = Concat(DropLast(a.shape(), 2), {matrix.shape().back(), count});
    const HostArray b = Product(matrix, test::GaussianArray(dtype(), unknowns, count));
    return SolveRatio(matrix, Solve(f, b, options), b);
  }

  void ExpectAccurate(Method method, const HostArray& a, const std::vector<int64_t>& side_counts) {
    SCOPED_TRACE(absl::StrCat(Name(method), " ", ToString(a.shape())));
    const auto f = Factorize(method, a);
    ASSERT_EQ(Info(*f), std::vector<double>(test::MatrixCount(a), 0));
    EXPECT_LT(FactorRatio(*f, a), kRatioLimit);
    if (f->type().rows() < f->type().columns()) return;
    for (const int64_t count : side_counts) {
      EXPECT_LT(RatioOfSolve(*f, a, count), kRatioLimit) << count << " sides";
      EXPECT_LT(RatioOfSolve(*f, a, count, {.transpose = true}), kRatioLimit) << count << " sides";
    }
  }

  void ExpectEveryKind(Method method, int64_t rows, int64_t columns) {
    for (const test::TestMatrix& matrix : test::TestMatrices(method, dtype(), rows, columns)) {
      SCOPED_TRACE(absl::StrCat(Name(method), " ", rows, " x ", columns, " ", Name(matrix.kind)));
      const auto f = Factorize(method, matrix.a);
      const double info = Info(*f)[0];
      if (method != Method::kQr || matrix.kind != MatrixKind::kNearlySingular) {
        EXPECT_EQ(info, matrix.info);
      }
      if (info == 0 || method != Method::kCholesky) {
        EXPECT_LT(FactorRatio(*f, matrix.a), kRatioLimit);
      }
      if (info != 0 || rows < columns) continue;
      EXPECT_LT(RatioOfSolve(*f, matrix.a, 1), kRatioLimit);
      EXPECT_LT(RatioOfSolve(*f, matrix.a, 3, {.transpose = true}), kRatioLimit);
    }
  }

  // The identity of order `n` with `corner` [2, 2] as its last block.
  static HostArray WithCorner(int64_t n, const std::vector<double>& corner) {
    test::Matrix a = test::Matrix::Identity(n);
    for (int i = 0; i < 4; ++i) a(n - 2 + i / 2, n - 2 + i % 2) = corner[i];
    return test::MakeArray(dtype(), {n, n}, a.values);
  }
};

TEST_P(GpuFactorizationTest, EveryKindOfSquareMatrixPasses) {
  for (const Method method : kMethods) {
    for (const int64_t n : {5, 70, 531}) ExpectEveryKind(method, n, n);
  }
}

TEST_P(GpuFactorizationTest, EveryKindOfTallAndWideMatrixPasses) {
  for (const Shape& shape : {Shape{9, 4}, Shape{4, 9}, Shape{4500, 37}, Shape{40, 700}}) {
    ExpectEveryKind(Method::kQr, shape[0], shape[1]);
  }
}

TEST_P(GpuFactorizationTest, SolvesAnyNumberOfRightHandSides) {
  for (const Method method : kMethods) {
    ExpectAccurate(method, test::RandomMatrices(method, dtype(), {577, 577}), {1, 2, 5, 16, 130});
  }
}

TEST_P(GpuFactorizationTest, BatchesOfAnySizePass) {
  for (const Method method : kMethods) {
    for (const Shape& shape :
         {Shape{70'000, 2, 2}, Shape{300, 20, 20}, Shape{30, 140, 140}, Shape{2, 520, 520}}) {
      ExpectAccurate(method, test::RandomMatrices(method, dtype(), shape), {1, 30});
    }
  }
  for (const Shape& shape : {Shape{40, 3, 11}, Shape{40, 1100, 3}, Shape{2, 5000, 9}}) {
    ExpectAccurate(Method::kQr, test::RandomMatrices(Method::kQr, dtype(), shape), {2});
  }
}

TEST_P(GpuFactorizationTest, OneBadMatrixLeavesItsBatchRight) {
  for (const Method method : kMethods) {
    for (const int64_t n : {6, 130}) {
      std::vector<HostArray> items;
      std::vector<double> expected;
      for (int copy = 0; copy < 3; ++copy) {
        for (const test::TestMatrix& matrix : test::TestMatrices(method, dtype(), n, n)) {
          if (matrix.kind == MatrixKind::kNearlySingular) continue;
          items.push_back(matrix.a);
          expected.push_back(matrix.info);
        }
      }
      const HostArray a = test::Stack(items);
      const auto f = Factorize(method, a);
      EXPECT_EQ(Info(*f), expected) << Name(method) << n;
      if (method != Method::kCholesky) {
        EXPECT_LT(FactorRatio(*f, a), kRatioLimit) << Name(method) << n;
      }
    }
  }
}

TEST_P(GpuFactorizationTest, SolvesWithOneFactorAlone) {
  const std::pair<Method, Part> cases[] = {{Method::kLu, Part::kL},
                                           {Method::kLu, Part::kU},
                                           {Method::kCholesky, Part::kL},
                                           {Method::kQr, Part::kR}};
  for (const auto& [method, part] : cases) {
    for (const Shape& shape : {Shape{7, 9, 9}, Shape{3, 50, 50}, Shape{530, 530}}) {
      const auto f = Factorize(method, test::RandomMatrices(method, dtype(), shape));
      for (const bool transpose : {false, true}) {
        EXPECT_LT(RatioOfSolve(*f, Extract(*f, part), 2, {.transpose = transpose, .factor = part}),
                  kRatioLimit)
            << Name(method) << Name(part) << ToString(shape);
      }
    }
  }
}

TEST_P(GpuFactorizationTest, FailuresAreReported) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const int64_t n : {2, 520}) {
    SCOPED_TRACE(n);
    const auto info = [&](Method method, const std::vector<double>& corner) {
      return Info(*Factorize(method, WithCorner(n, corner)))[0];
    };
    for (const Method method : kMethods) {
      EXPECT_EQ(info(method, {1, 1, 1, 1}), n) << Name(method);
      EXPECT_EQ(info(method, {0, 1, kNan, 1}), kInfoNotFinite) << Name(method);
      EXPECT_EQ(info(method, {1, 0, 0, HUGE_VAL}), kInfoNotFinite) << Name(method);
    }
    EXPECT_EQ(info(Method::kQr, {1, 1, 5, 5}), n);
    EXPECT_EQ(info(Method::kCholesky, {1, kNan, 0, 1}), 0);

    const auto f = Factorize(Method::kLu, WithCorner(n, {0, 1, kNan, 1}));
    std::vector<double> rows = Extract(*f, Part::kP).ToDoubles();
    std::sort(rows.begin(), rows.end());
    for (int64_t i = 0; i < n; ++i) ASSERT_EQ(rows[i], i);
  }
}

TEST_P(GpuFactorizationTest, SingularMatricesHaveTrueFactors) {
  for (const Shape& shape : {Shape{3, 3}, Shape{40, 3, 3}, Shape{20, 150, 150}, Shape{520, 520}}) {
    const HostArray ones =
        test::MakeArray(dtype(), shape, std::vector<double>(ElementCount(shape), 1));
    const auto f = Factorize(Method::kLu, ones);
    EXPECT_EQ(Info(*f), std::vector<double>(test::MatrixCount(ones), 2)) << ToString(shape);
    EXPECT_LT(FactorRatio(*f, ones), kRatioLimit) << ToString(shape);
  }
}

TEST_P(GpuFactorizationTest, TheEndsOfTheRangeAreFactorized) {
  const double tiny = dtype() == DType::kF32 ? 1e-40 : 1e-310;
  const double huge = dtype() == DType::kF32 ? 2e38 : 1e308;
  for (const int64_t n : {2, 520}) {
    const auto lu = Factorize(Method::kLu, WithCorner(n, {0, tiny, tiny, 0}));
    EXPECT_EQ(Info(*lu)[0], 0);
    EXPECT_TRUE(test::SameValues(Extract(*lu, Part::kU), WithCorner(n, {tiny, 0, 0, tiny}), 1e-6));
  }
  const auto qr = Factorize(Method::kQr, WithCorner(520, {huge, 0, huge, 1}));
  EXPECT_EQ(Info(*qr)[0], 0);
  EXPECT_NEAR(std::abs(Extract(*qr, Part::kR).ToDoubles()[518 * 521]) / huge, std::sqrt(2), 1e-6);
}

INSTANTIATE_TEST_SUITE_P(Reals, GpuFactorizationTest, testing::Values(DType::kF32, DType::kF64),
                         [](const auto& param) { return param.param.name(); });

}  // namespace
}  // namespace linalgd::core
