// Factorizations and solves on the GPU pass LAPACK's tests, on both sides of each switch between
// kernels that lies beyond the batched ones.

#include "core/linalg/factorization.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/jit/jit.h"
#include "core/cuda/linalg/vendor_factor.h"
#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

constexpr Method kTriangularMethods[] = {Method::kLu, Method::kCholesky, Method::kQr};

using test::kRatioLimit;
using test::MatrixKind;
using test::Must;
using test::Product;
using test::SolveRatio;
using test::Transposed;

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

  void ExpectTrueLuWithoutPanels(int count, int n) {
    const Shape shape = {count, n, n};
    HostArray a = test::RandomMatrices(Method::kLu, dtype(), shape);
    // A column of zeros in the last matrix. The steps after its pivot must go on.
    for (int row = 0; row < n && n > 1 && count > 1; ++row) {
      const int64_t place = (int64_t{count - 1} * n + row) * n + n / 2;
      std::ranges::fill(a.bytes().subspan(place * dtype().size(), dtype().size()), std::byte{0});
    }
    Factors f = {Method::kLu, dtype(), shape[0], shape[1], shape[2]};
    f.packed = Must(stream().Allocate(ByteCount(dtype(), shape)));
    f.permutation = Must(stream().Allocate(ByteCount(DType::kI32, {f.count, f.rows})));
    f.info = Must(stream().Allocate(ByteCount(DType::kI32, {f.count})));
    f.column_major = true;
    Must(Copy(stream(), Must(Buffer::FromHost(stream(), a)).view(), f.packed_view()));
    Must(VendorLu(static_cast<CudaStream&>(stream()), f));
    const auto triangle = [&](bool lower) {
      const Buffer out = Must(Buffer::Uninitialized(stream(), {dtype(), shape}));
      Must(stream().linalg().CopyTriangle({f.packed_view(), lower, lower}, out.view()));
      return Must(ToHost(stream(), out.view()));
    };
    const View p = {f.permutation.data(), DType::kI32, Layout::Contiguous({f.count, f.rows})};
    EXPECT_LT(test::LuRatio(a, triangle(true), triangle(false), Must(ToHost(stream(), p))),
              kRatioLimit);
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
  for (const Method method : kTriangularMethods) {
    for (const int64_t n : {5, 70, 531}) ExpectEveryKind(method, n, n);
  }
}

TEST_P(GpuFactorizationTest, EveryKindOfTallAndWideMatrixPasses) {
  for (const Shape& shape : {Shape{9, 4}, Shape{4, 9}, Shape{4500, 37}, Shape{40, 700}}) {
    ExpectEveryKind(Method::kQr, shape[0], shape[1]);
  }
}

TEST_P(GpuFactorizationTest, SolvesAnyNumberOfRightHandSides) {
  for (const Method method : kTriangularMethods) {
    ExpectAccurate(method, test::RandomMatrices(method, dtype(), {577, 577}),
                   {1, 2, 5, 64, 65, 130});
  }
}

TEST_P(GpuFactorizationTest, VeryManyRightHandSidesPass) {
  ExpectAccurate(Method::kLu, test::RandomMatrices(Method::kLu, dtype(), {290, 290}), {2051});
}

// These make the diagonal tiles of L as badly conditioned as the dtype allows, and less.
TEST_P(GpuFactorizationTest, KernelMatricesOfAnyConditionAreSolved) {
  constexpr int64_t kOrder = 515;
  for (const double spacing : {0.003, 0.05, 0.5}) {
    for (const double noise : {1.0, 1e-2, 1e-4, 1e-6, 1e-9, 1e-12}) {
      if (noise < 500 * test::Epsilon(dtype())) break;
      SCOPED_TRACE(absl::StrCat("spacing ", spacing, ", noise ", noise));
      test::Matrix a(kOrder, kOrder);
      for (int64_t i = 0; i < kOrder; ++i) {
        for (int64_t j = 0; j < kOrder; ++j) {
          a(i, j) = std::exp(-std::pow(spacing * (i - j), 2)) + (i == j ? noise : 0);
        }
      }
      for (const Method method : {Method::kLu, Method::kCholesky}) {
        ExpectAccurate(method, test::MakeArray(dtype(), {kOrder, kOrder}, a.values), {1});
      }
    }
  }
}

// The inverse of a tile of this unit triangle grows exponentially with `weight`.
TEST_P(GpuFactorizationTest, TilesWithHugeInversesAreSolved) {
  constexpr int64_t kOrder = 321;
  for (const double weight : {0.02, 0.1, 0.15, 0.2, 0.3, 0.35, 0.45, 0.9}) {
    SCOPED_TRACE(weight);
    test::Matrix a = test::Matrix::Identity(kOrder);
    for (int64_t i = 64; i < 128; ++i) {
      for (int64_t j = 64; j < i; ++j) a(i, j) = -weight * (1 + 0.1 * std::sin(i * j));
    }
    const HostArray lower = test::MakeArray(dtype(), {kOrder, kOrder}, a.values);
    ExpectAccurate(Method::kLu, lower, {3});
    ExpectAccurate(Method::kLu, Transposed(lower), {3});
  }
}

TEST_P(GpuFactorizationTest, NanOfAnyBitsPassesThroughASolve) {
  const auto f = Factorize(Method::kLu, WithCorner(520, {1, 0, 0, 1}));
  HostArray b = Must(HostArray::Zeros(dtype(), {520}));
  std::ranges::fill(b.bytes(), std::byte{0xff});
  for (const double x : Solve(*f, b).ToDoubles()) ASSERT_TRUE(std::isnan(x));
}

TEST_P(GpuFactorizationTest, BlocksOfPanelsPass) {
  ExpectAccurate(Method::kLu, test::RandomMatrices(Method::kLu, dtype(), {1351, 1351}), {1});
}

// Rows of a diagonally dominant matrix, shuffled, so that every step pivots and the answer is
// known.
TEST_P(GpuFactorizationTest, HugePanelsFindTheirPivots) {
  constexpr int64_t kOrder = 8231;
  constexpr int64_t kStep = 4099;
  const HostArray noise = test::GaussianArray(dtype(), {2 * kOrder}, 1);
  const Buffer bands = Must(Buffer::FromHost(stream(), noise));
  const Buffer a = Must(Clone(stream(), bands.view().With({0, {kOrder, kOrder}, {1, 1}})));
  std::vector<double> rows(kOrder);
  for (int64_t j = 0; j < kOrder; ++j) {
    rows[j] = j * kStep % kOrder;
    Must(Fill(stream(), a.view().With(Layout::Contiguous({1}, j * kStep % kOrder * kOrder + j)),
              kOrder));
  }
  const auto f = Must(Factorization::Compute(stream(), Method::kLu, a.view()));
  EXPECT_EQ(Extract(*f, Part::kP).ToDoubles(), rows);
  const Buffer b = Must(Matmul(stream(), a.view(), bands.view({kOrder, 2})));
  EXPECT_TRUE(test::SameValues(Must(ToHost(stream(), Must(f->Solve(stream(), b.view())).view())),
                               test::Reshaped(noise, {kOrder, 2}), 0,
                               4000 * test::Epsilon(dtype())));
}

TEST_P(GpuFactorizationTest, VeryTallMatricesPassAsATree) {
  ExpectEveryKind(Method::kQr, 262'500, 5);
  ExpectAccurate(Method::kQr, test::RandomMatrices(Method::kQr, dtype(), {266'240, 33}), {1, 3});
  HostArray spoilt = test::GaussianArray(dtype(), {270'000, 2}, 1);
  std::ranges::fill(spoilt.bytes().subspan(8000, 8), std::byte{0xff});
  EXPECT_EQ(Info(*Factorize(Method::kQr, spoilt))[0], kInfoNotFinite);
}

TEST_P(GpuFactorizationTest, WhatSpeedsUpSolvesCostsAtMostAQuarterMoreMemory) {
  const std::pair<Method, Shape> cases[] = {
      {Method::kCholesky, {288, 288}}, {Method::kLu, {321, 321}}, {Method::kQr, {263'000, 64}}};
  for (const auto& [method, shape] : cases) {
    const auto quota = std::make_shared<Quota>("the limit", int64_t{1} << 40);
    const std::unique_ptr<Stream> counted = Must(device().NewStream({quota}));
    const Buffer a = Must(Buffer::FromHost(*counted, test::RandomMatrices(method, dtype(), shape)));
    const int64_t before = quota->used();
    const auto f = Must(Factorization::Compute(*counted, method, a.view()));
    EXPECT_LE(quota->used() - before, before * 5 / 4) << Name(method);
  }
}

// What serves orders beyond our panels, and GPUs without clusters.
TEST_P(GpuFactorizationTest, TheVendorsPathGivesATrueLu) {
  ExpectTrueLuWithoutPanels(1, 200);
  for (const int n : {497, 512}) ExpectTrueLuWithoutPanels(6, n);
}

TEST_P(GpuFactorizationTest, ThePlainKernelGivesATrueLu) {
  for (const int n : {1, 16, 37, 100}) ExpectTrueLuWithoutPanels(3, n);
}

// A large matrix takes its sides in wider groups.
TEST_P(GpuFactorizationTest, ASideGetsTheSameBitsInAnyCompany) {
  constexpr int64_t kOrder = 4097;
  const HostArray b = test::GaussianArray(dtype(), {kOrder, 61}, 1);
  const Buffer sides = Must(Buffer::FromHost(stream(), b));
  for (const Method method : {Method::kLu, Method::kCholesky}) {
    const HostArray a = test::RandomMatrices(method, dtype(), {kOrder, kOrder});
    const auto f = Factorize(method, a);
    EXPECT_LT(RatioOfSolve(*f, a, 1), kRatioLimit);
    const Buffer all = Must(f->Solve(stream(), sides.view()));
    for (const auto& [first, count] : {std::pair(60, 1), {5, 1}, {2, 4}, {50, 11}}) {
      const Buffer some = Must(f->Solve(stream(), Slice(sides.view(), 1, first, count)));
      EXPECT_TRUE(test::SameBits(Must(ToHost(stream(), some.view())),
                                 Must(ToHost(stream(), Slice(all.view(), 1, first, count)))));
    }
  }
}

TEST_P(GpuFactorizationTest, BatchesOfAnySizePass) {
  for (const Method method : kTriangularMethods) {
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
  for (const Method method : kTriangularMethods) {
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
    for (const Method method : kTriangularMethods) {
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

TEST_P(GpuFactorizationTest, RcondIsExactUpToOrder128AsFarAsSharedMemoryReaches) {
  constexpr int64_t kCount = 5;
  const Jit& jit = *static_cast<CudaStream&>(stream()).gpu().jit;
  for (const Method method : kTriangularMethods) {
    for (const int64_t n : {48, 64, 65, 128}) {
      const HostArray a = test::RandomMatrices(method, dtype(), {kCount, n, n});
      const auto f = Factorize(method, a);
      if (!jit.CanRun(batched::ChooseRcondKernel(f->factors())->dynamic_shared_bytes)) break;
      const HostArray measured = method == Method::kQr ? Extract(*f, Part::kR) : a;
      const HostArray identity = test::MakeArray(dtype(), {n, n}, test::Matrix::Identity(n).values);
      const HostArray inverse = Solve(*Factorize(Method::kLu, measured), identity);
      const std::vector<double> rcond =
          Must(ToHost(stream(), Must(f->Rcond(stream())).view())).ToDoubles();
      for (int64_t i = 0; i < kCount; ++i) {
        const double condition =
            Norm1(test::Matrix::From(measured, i)) * Norm1(test::Matrix::From(inverse, i));
        EXPECT_NEAR(rcond[i] * condition, 1, 4 * condition * dtype().epsilon())
            << Name(method) << " " << i << " of order " << n;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Reals, GpuFactorizationTest, testing::Values(DType::kF32, DType::kF64),
                         [](const auto& param) { return param.param.name(); });

}  // namespace
}  // namespace linalgd::core
