// Our large Cholesky, called directly and so at any order. The tests of LargeCholeskyKernelTest
// need none of the vendor's routines, so racecheck can watch them.

#include "core/cuda/linalg/cholesky/large_cholesky.h"

#include <gtest/gtest.h>

#include <cmath>

#include <limits>
#include <random>
#include <tuple>
#include <vector>

#include "core/cuda/linalg/cholesky/cholesky_tiles.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/cuda/runtime/matrix_views.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

using test::kRatioLimit;
using test::Matrix;
using test::Must;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// `a` is [count, n, n]. The factors start as NaN, which shows any that are read too early.
std::unique_ptr<Factorization> Factorize(Stream& stream, const View& a, const CholeskyPlan& plan) {
  const FactorizationType type = Must(FactorizeResult(Method::kCholesky, a.type(), {}));
  Factors factors = Factors::For(type);
  Must(factors.Allocate(stream));
  Must(Fill(stream, factors.packed_view(), kNan));
  Must(LargeCholesky(static_cast<CudaStream&>(stream), a, factors, plan));
  return Must(Factorization::Adopt(stream, type, std::move(factors)));
}

struct Outcome {
  std::vector<double> info;
  HostArray l;
};

Outcome OutcomeOf(Stream& stream, const View& a, const CholeskyPlan& plan = {}) {
  const auto f = Factorize(stream, a, plan);
  return {Must(ToHost(stream, f->Info())).ToDoubles(),
          Must(ToHost(stream, Must(f->Extract(stream, Part::kL, true)).view()))};
}

class LargeCholeskyKernelTest : public GpuTest, public testing::WithParamInterface<DType> {
 protected:
  static DType dtype() { return GetParam(); }
  static bool IsF32() { return dtype() == DType::kF32; }

  static HostArray Random(int64_t count, int64_t n) {
    return test::RandomMatrices(Method::kCholesky, dtype(), {count, n, n}, n);
  }

  static HostArray Batch(const std::vector<Matrix>& matrices) {
    std::vector<HostArray> items;
    items.reserve(matrices.size());
    for (const Matrix& m : matrices) {
      items.push_back(test::MakeArray(dtype(), {m.rows, m.columns}, m.values));
    }
    return test::Stack(items);
  }

  Outcome Of(const HostArray& a, const CholeskyPlan& plan = {}) {
    return OutcomeOf(stream(), Must(Buffer::FromHost(stream(), a)).view(), plan);
  }

  void ExpectAccurate(const HostArray& a, const CholeskyPlan& plan = {}) {
    const Outcome outcome = Of(a, plan);
    EXPECT_EQ(outcome.info, std::vector<double>(a.shape()[0], 0)) << ToString(a.shape());
    EXPECT_LT(test::CholeskyRatio(a, outcome.l), kRatioLimit) << ToString(a.shape());
  }

  // Spoils a matrix in several ways, each in a copy between two good ones.
  void ExpectFailuresReported(const CholeskyPlan& plan) {
    constexpr int kOrder = 203;
    const Matrix good = Matrix::From(Random(1, kOrder));
    std::vector<Matrix> matrices = {good};
    std::vector<double> expected = {0};
    const auto add = [&](int info, std::initializer_list<std::tuple<int, int, double>> changes) {
      Matrix a = good;
      for (const auto& [row, column, value] : changes) a(row, column) = value;
      matrices.push_back(a);
      expected.push_back(info);
    };
    for (const int k : {0, 15, 16, 63, 64, 128, kOrder - 1}) add(k + 1, {{k, k, -1}});
    add(71, {{70, 70, 0}, {75, 75, -1}, {140, 140, -1}});
    // Finite input whose factor overflows has a minor that is not positive.
    add(181, {{180, 3, IsF32() ? 3e38 : 1e308}});
    add(kInfoNotFinite, {{0, 0, HUGE_VAL}});
    add(kInfoNotFinite, {{kOrder - 1, 0, kNan}});
    add(kInfoNotFinite, {{5, 5, -1}, {kOrder - 1, kOrder - 2, -HUGE_VAL}});
    add(0, {});
    const Outcome outcome = Of(Batch(matrices), plan);
    EXPECT_EQ(outcome.info, expected);
    const HostArray alone = test::Item(Of(Batch({good}), plan).l, 0);
    EXPECT_TRUE(test::SameBits(test::Item(outcome.l, 0), alone));
    EXPECT_TRUE(test::SameBits(test::Item(outcome.l, std::ssize(matrices) - 1), alone));
  }
};

class LargeCholeskyTest : public LargeCholeskyKernelTest {};
class LargeCholeskyInRunsTest : public LargeCholeskyKernelTest {};

TEST_P(LargeCholeskyKernelTest, OrdersAtEveryEdgeOfATilePass) {
  for (const int64_t n : {1, 2, 15, 16, 17, 33, 64, 65, 98, 127, 128, 129, 192, 193, 260, 391}) {
    ExpectAccurate(Random(n < 200 ? 2 : 1, n));
  }
}

TEST_P(LargeCholeskyKernelTest, EveryKindOfMatrixPasses) {
  for (const test::TestMatrix& matrix : test::TestMatrices(Method::kCholesky, dtype(), 204, 204)) {
    SCOPED_TRACE(Name(matrix.kind));
    const HostArray a = test::Stack({matrix.a});
    const Outcome outcome = Of(a);
    EXPECT_EQ(outcome.info[0], matrix.info);
    if (matrix.info == 0) {
      EXPECT_LT(test::CholeskyRatio(a, outcome.l), kRatioLimit);
    }
  }
}

// The diagonal tiles of these are as badly conditioned as the dtype allows.
TEST_P(LargeCholeskyKernelTest, KernelMatricesPass) {
  constexpr int kOrder = 200;
  std::vector<Matrix> matrices;
  for (const double spacing : {0.003, 0.05, 0.3}) {
    Matrix& a = matrices.emplace_back(kOrder, kOrder);
    for (int i = 0; i < kOrder; ++i) {
      for (int j = 0; j < kOrder; ++j) a(i, j) = std::exp(-std::pow(spacing * (i - j), 2));
      a(i, i) += 500 * test::Epsilon(dtype());
    }
  }
  ExpectAccurate(Batch(matrices));
}

// Small integers times powers of two make every step exact, down to subnormal pivots.
TEST_P(LargeCholeskyKernelTest, RowsOfAnyScaleGiveExactFactors) {
  constexpr int kOrder = 150;
  const int exponents[] = {0, IsF32() ? -72 : -535, IsF32() ? -40 : -460, IsF32() ? 59 : 507};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  Matrix l(kOrder, kOrder);
  for (int i = 0; i < kOrder; ++i) {
    const int exponent = exponents[random() % 4];
    for (int j = 0; j < i; ++j) l(i, j) = std::ldexp(static_cast<int>(random() % 3) - 1, exponent);
    l(i, i) = std::ldexp(2, exponent);
  }
  Matrix a(kOrder, kOrder);
  test::AddProduct(1, l, l, a, test::Side::kPlain, test::Side::kTransposed);
  const Outcome outcome = Of(Batch({a}));
  EXPECT_EQ(outcome.info[0], 0);
  EXPECT_TRUE(test::SameValues(outcome.l, Batch({l})));
}

// In I + c 1 1^T, each square that is taken from the diagonal is far below its last digit.
TEST_P(LargeCholeskyKernelTest, ManyTinySquaresAreNotLost) {
  constexpr int kOrder = 450;
  const double c = IsF32() ? 0x1p-13 : 0x1p-28;
  Matrix a = Matrix::Identity(kOrder);
  for (double& value : a.values) value += c;
  const Matrix l = Matrix::From(Of(Batch({a})).l);
  for (int k = 0; k < kOrder; ++k) {
    ASSERT_NEAR(l(k, k), std::sqrt(1 + c / (1 + k * c)), 6 * test::Epsilon(dtype())) << k;
  }
}

// The same beside the diagonal, with blocks [2 1; 1 2] in place of I.
TEST_P(LargeCholeskyInRunsTest, ManyTinyProductsAreNotLost) {
  constexpr int kOrder = 450;
  Matrix a(kOrder, kOrder);
  for (int i = 0; i < kOrder; ++i) {
    for (int j = 0; j < kOrder; ++j) a(i, j) = 0x1p-13 + (i == j) + (i / 2 == j / 2);
  }
  const Matrix l = Matrix::From(Of(Batch({a})).l);
  test::AddProduct(-1, l, l, a, test::Side::kPlain, test::Side::kTransposed);
  for (int k = 1; k < kOrder; k += 2) ASSERT_NEAR(a(k, k - 1), 0, 10 * test::Epsilon(dtype())) << k;
}

TEST_P(LargeCholeskyKernelTest, FailuresAreReported) { ExpectFailuresReported({}); }

TEST_P(LargeCholeskyKernelTest, OnlyTheLowerTriangleIsReadThroughAnyStrides) {
  constexpr int64_t kOrder = 141;
  const HostArray a = Random(1, kOrder);
  const HostArray expected = Of(a).l;
  Matrix lower = Matrix::From(a);
  for (int64_t i = 0; i < kOrder; ++i) {
    for (int64_t j = i + 1; j < kOrder; ++j) lower(i, j) = kNan;
  }
  constexpr int64_t kRoom = 3 * kOrder * kOrder;
  const Shape shape = {1, kOrder, kOrder};
  for (const Layout& layout :
       {Layout{1, shape, {0, kOrder, 1}}, Layout{3, shape, {0, 1, kOrder + 2}},
        Layout{kRoom - 1, shape, {0, -2 * kOrder - 1, -2}}}) {
    HostArray memory = test::MakeArray(dtype(), {kRoom}, std::vector<double>(kRoom, kNan));
    test::Scatter(Batch({lower}), layout, memory);
    const Buffer buffer = Must(Buffer::FromHost(stream(), memory));
    const Outcome outcome = OutcomeOf(stream(), buffer.view().With(layout));
    EXPECT_EQ(outcome.info[0], 0) << layout;
    EXPECT_TRUE(test::SameBits(outcome.l, expected)) << layout;
  }
}

TEST_P(LargeCholeskyKernelTest, AWaitThatRunsOutIsAnError) {
  constexpr int kOrder = 200;
  const Buffer a = Must(Buffer::FromHost(stream(), Random(1, kOrder)));
  const Buffer l = Must(Buffer::Zeros(stream(), a.type()));
  const Buffer info = Must(Buffer::Zeros(stream(), {DType::kI32, {1}}));
  const Buffer work =
      Must(Buffer::Zeros(stream(), {DType::kU8, {kernels::cholesky::WorkBytes(1, kOrder)}}));
  kernels::WaitLimit impatient = static_cast<CudaStream&>(stream()).owner().wait_limit();
  impatient.polls = 0;
  const cudaError_t error = VisitReal(dtype(), [&]<typename T>(T) {
    const kernels::cholesky::Batch<T> batch = {MatricesOf<const T>(a.view()),
                                               MatricesOf<T>(l.view()).data,
                                               reinterpret_cast<int32_t*>(info.view().data()),
                                               1,
                                               kOrder,
                                               work.view().data(),
                                               impatient};
    return kernels::cholesky::LaunchPanel(QueueOf(stream()), batch, 0, kOrder);
  });
  Must(CudaStatus(error, "launching"));
  EXPECT_TRUE(test::Refused(stream().Synchronize(), absl::StatusCode::kInternal, {"wait"}));
}

TEST_P(LargeCholeskyTest, PanelsOfAnyWidthPass) {
  ExpectAccurate(Random(2, 261), {.largest_whole = 0, .panel = 64});
  ExpectAccurate(Random(1, 388), {.largest_whole = 200, .panel = 192});
  ExpectAccurate(Random(1, 385), {.largest_whole = 1, .panel = 128});
}

TEST_P(LargeCholeskyTest, FailuresAreReportedFromAnyPanel) {
  ExpectFailuresReported({.largest_whole = 0, .panel = 64});
}

TEST_P(LargeCholeskyTest, ItsFactorsSolve) {
  for (const Shape& shape : {Shape{1, 515, 515}, Shape{3, 200, 200}}) {
    const HostArray a = Random(shape[0], shape[1]);
    const HostArray b = test::GaussianArray(dtype(), {shape[0], shape[1], 3}, 2);
    const auto f = Factorize(stream(), Must(Buffer::FromHost(stream(), a)).view(), {});
    const Buffer x = Must(f->Solve(stream(), Must(Buffer::FromHost(stream(), b)).view()));
    EXPECT_LT(test::SolveRatio(a, Must(ToHost(stream(), x.view())), b), kRatioLimit);
  }
}

// Together they have several times the blocks that the GPU can hold.
TEST_P(LargeCholeskyTest, ManyStreamsAtOnceGetTheBitsOfOne) {
  constexpr int kStreams = 32;
  const Buffer a = Must(Buffer::FromHost(stream(), Random(1, 900)));
  const HostArray alone = OutcomeOf(stream(), a.view()).l;
  std::vector<std::unique_ptr<Stream>> streams;
  std::vector<std::unique_ptr<Factorization>> results;
  streams.reserve(kStreams);
  results.reserve(kStreams);
  for (int i = 0; i < kStreams; ++i) streams.push_back(Must(device().NewStream({})));
  for (const auto& each : streams) {
    const CholeskyPlan plan = {.most_rows_alone = results.size() % 2 == 0 ? 0 : 1000};
    results.push_back(Factorize(*each, a.view(), plan));
  }
  for (int i = 0; i < kStreams; ++i) {
    const Buffer l = Must(results[i]->Extract(*streams[i], Part::kL));
    ASSERT_TRUE(test::SameBits(Must(ToHost(*streams[i], l.view())), alone)) << i;
  }
}

// Far more tiles than the GPU can hold, and under the default plan cuBLAS too. Checked on the GPU.
TEST_P(LargeCholeskyTest, HugeMatricesAndBatchesPass) {
  for (const Shape& shape : {Shape{1, 4096, 32}, Shape{1, 5701, 32}, Shape{150, 600, 32}}) {
    const auto gram = [&](const View& x) {
      return Must(Matmul(stream(), x, x.With(x.layout.Transposed())));
    };
    const auto norm = [&](const View& x) {
      return Must(ToHost(stream(), Must(Reduce(stream(), ReduceKind::kNorm, x)).view()))
          .ToDoubles()[0];
    };
    const Buffer a =
        gram(Must(Buffer::FromHost(stream(), test::GaussianArray(dtype(), shape, 1))).view());
    Must(Scal(stream(), a.view().With(a.view().layout.Diagonal()), 1.25));
    const auto f = Factorize(stream(), a.view(), {});
    const Buffer rest = gram(Must(f->Extract(stream(), Part::kL)).view());
    Must(MapInto(stream(), MapKind::kSubtract, rest.view(), a.view(), rest.view()));
    EXPECT_LT(norm(rest.view()), 4 * std::sqrt(shape[1]) * test::Epsilon(dtype()) * norm(a.view()))
        << ToString(shape);
  }
}

const auto kReals = testing::Values(DType::kF32, DType::kF64);
const auto kByName = [](const auto& param) { return param.param.name(); };
INSTANTIATE_TEST_SUITE_P(Reals, LargeCholeskyKernelTest, kReals, kByName);
INSTANTIATE_TEST_SUITE_P(Reals, LargeCholeskyTest, kReals, kByName);
INSTANTIATE_TEST_SUITE_P(Reals, LargeCholeskyInRunsTest, testing::Values(DType::kF32), kByName);

}  // namespace
}  // namespace linalgd::core
