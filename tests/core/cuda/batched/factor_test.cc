#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <vector>

#include "tests/core/cuda/batched/fixture.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

using test::Item;
using test::Must;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A factorization on the host.
struct Outcome {
  std::vector<double> info;
  std::vector<HostArray> parts;  // L, U and P; L; or Q and R.
};

class BatchedFactorTest : public BatchedTest {
 protected:
  static int64_t steps() { return std::min(rows(), columns()); }
  static bool IsF32() { return dtype() == DType::kF32; }

  static HostArray Random(uint64_t seed) {
    return test::RandomMatrices(method(), dtype(), {rows(), columns()}, seed);
  }

  template <typename Element>
  static HostArray Tabulate(Element element) {
    std::vector<double> values(rows() * columns());
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = element(i / columns(), i % columns());
    }
    return test::MakeArray(dtype(), {rows(), columns()}, values);
  }

  static HostArray With(const HostArray& a, int64_t row, int64_t column, double value) {
    std::vector<double> values = a.ToDoubles();
    values[row * columns() + column] = value;
    return test::MakeArray(dtype(), a.shape(), values);
  }

  Outcome Factor(const View& a, const FactorizeOptions& options = {}) {
    const std::unique_ptr<Factorization> factors = Factorize(a, options);
    Outcome outcome{Download(factors->Info()).ToDoubles()};
    std::vector<Part> parts = {Part::kL};
    if (method() == Method::kLu) parts = {Part::kL, Part::kU, Part::kP};
    if (method() == Method::kQr) parts = {Part::kQ, Part::kR};
    for (const Part part : parts) {
      outcome.parts.push_back(Download(Must(factors->Extract(stream(), part, true)).view()));
    }
    return outcome;
  }

  Outcome Factor(const std::vector<HostArray>& matrices, const FactorizeOptions& options = {}) {
    return Factor(Upload(Cycle(matrices, OwnCount(std::ssize(matrices)))).view(), options);
  }

  static double Ratio(const HostArray& a, const Outcome& outcome, int64_t index) {
    const auto part = [&](int which) { return Item(outcome.parts[which], index); };
    if (method() == Method::kLu) return test::LuRatio(a, part(0), part(1), part(2));
    if (method() == Method::kQr) return test::QrRatio(a, part(0), part(1));
    return test::CholeskyRatio(a, part(0));
  }

  static void ExpectSameBits(const Outcome& a, int64_t i, const Outcome& b, int64_t j) {
    ASSERT_EQ(a.info[i], b.info[j]) << "matrix " << i;
    for (size_t part = 0; part < a.parts.size(); ++part) {
      ASSERT_TRUE(test::SameBits(Item(a.parts[part], i), Item(b.parts[part], j))) << "matrix " << i;
    }
  }
};

TEST_P(BatchedFactorTest, HoldsLapacksRatiosOnItsKindsOfMatrix) {
  const std::vector<test::TestMatrix> kinds =
      test::TestMatrices(method(), dtype(), rows(), columns());
  std::vector<HostArray> matrices(kinds.size());
  std::ranges::transform(kinds, matrices.begin(), &test::TestMatrix::a);
  const Outcome outcome = Factor(matrices);
  for (int64_t i = 0; i < std::ssize(kinds); ++i) {
    SCOPED_TRACE(test::Name(kinds[i].kind));
    if (method() != Method::kQr || kinds[i].kind != test::MatrixKind::kNearlySingular) {
      EXPECT_EQ(outcome.info[i], kinds[i].info);
    }
    if (method() != Method::kCholesky || kinds[i].info == 0) {
      EXPECT_LT(Ratio(kinds[i].a, outcome, i), test::kRatioLimit);
    }
  }
}

TEST_P(BatchedFactorTest, AMatrixGetsTheSameBitsAnywhereInABatch) {
  const std::vector<HostArray> matrices = {Random(1), Random(2), Random(3)};
  // Small matrices fill several blocks and part of a warp.
  const int64_t count = OwnCount(std::clamp<int64_t>(40'000 / (rows() * columns()), 4, 300) | 1);
  const Outcome outcome = Factor(Upload(Cycle(matrices, count)).view());
  for (int64_t i = 0; i < 3; ++i) EXPECT_LT(Ratio(matrices[i], outcome, i), test::kRatioLimit);
  for (int64_t i = 3; i < count; ++i) ExpectSameBits(outcome, i, outcome, i % 3);
}

TEST_P(BatchedFactorTest, AValueThatIsNotFiniteFailsItsMatrixAlone) {
  const HostArray good = Random(1);
  const HostArray zero = Tabulate([](int64_t, int64_t) { return 0; });
  const int64_t last_column = columns() - 1;
  const int64_t corner_row = method() == Method::kCholesky ? last_column : 0;
  const Outcome outcome =
      Factor({good, With(good, 0, 0, kInfinity), With(good, rows() - 1, last_column, kNan),
              With(good, rows() / 2, columns() / 3, -kInfinity), With(zero, rows() - 1, 0, kNan),
              With(zero, corner_row, last_column, kInfinity), good});
  EXPECT_EQ(std::vector(outcome.info.begin(), outcome.info.begin() + 7),
            (std::vector<double>{0, -1, -1, -1, -1, -1, 0}));
  EXPECT_LT(Ratio(good, outcome, 6), test::kRatioLimit);
}

TEST_P(BatchedFactorTest, AMatrixOfOnesFailsAtStepTwo) {
  const HostArray ones = Tabulate([](int64_t, int64_t) { return 1; });
  const Outcome outcome = Factor({ones});
  EXPECT_EQ(outcome.info[0], steps() > 1 ? 2 : 0);
  if (method() != Method::kCholesky) {
    EXPECT_LT(Ratio(ones, outcome, 0), test::kRatioLimit);
  }
}

TEST_P(BatchedFactorTest, SubnormalPivotsAreExact) {
  const int exponent = IsF32() ? -140 : -1040;
  const double tiny = std::ldexp(1, exponent);
  const auto diagonal = [](double value) {
    return Tabulate([&](int64_t i, int64_t j) { return i == j ? value : 0; });
  };
  const HostArray reversed =
      Tabulate([&](int64_t i, int64_t j) { return i + j == rows() - 1 ? tiny : 0; });
  const Outcome outcome = Factor({method() == Method::kLu ? reversed : diagonal(tiny)});
  EXPECT_EQ(outcome.info[0], 0);
  const std::vector<double> factor =
      Item(outcome.parts[method() == Method::kCholesky ? 0 : 1], 0).ToDoubles();
  std::vector<double> expected =
      diagonal(method() == Method::kCholesky ? std::ldexp(1, exponent / 2) : tiny).ToDoubles();
  expected.resize(factor.size());
  EXPECT_EQ(factor, expected);
}

TEST_P(BatchedFactorTest, FactorsThatOverflowAreReported) {
  if (rows() == 1) GTEST_SKIP() << "one row cannot grow";
  const double huge = IsF32() ? 3e38 : 1.7e308;
  const HostArray a = Tabulate([&](int64_t i, int64_t j) {
    if (method() == Method::kCholesky) return i == j ? 0.25 : huge;
    return j == 0 && i > 0 ? -huge : huge;
  });
  EXPECT_EQ(Factor({a}).info[0], method() == Method::kCholesky ? 2 : kInfoNotFinite);
}

TEST_P(BatchedFactorTest, StridesDoNotChangeTheBits) {
  const int64_t count = OwnCount(2);
  const HostArray batch = Cycle({Random(1), Random(2)}, count);
  const Outcome expected = Factor(Upload(batch).view());
  const int64_t size = rows() * columns();
  const Layout misaligned = Layout::Contiguous(batch.shape(), 1);
  const Layout twisted = {(count - 1) * 2 * size, batch.shape(), {-2 * size, 2, 2 * rows()}};
  for (const Layout& layout : {misaligned, twisted}) {
    HostArray buffer = Must(HostArray::Zeros(dtype(), {2 * count * size}));
    test::Scatter(batch, layout, buffer);
    const Buffer input = Upload(buffer);
    const Outcome outcome = Factor(input.view().With(layout));
    for (int64_t i = 0; i < 2; ++i) ExpectSameBits(outcome, i, expected, i);
    EXPECT_TRUE(test::SameBits(Download(input.view()), buffer));
  }
}

// Every size in registers, and above that both sides of each switch between kernels.
std::vector<Problem> Squares(Method method) {
  std::vector<Problem> problems;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const auto kernel = [&](int64_t n) {
      const auto spec = batched::ChooseFactorKernel({method, dtype, 100'000, n, n});
      return spec ? spec->Source().name : "";
    };
    for (int64_t n = 1; !kernel(n).empty(); ++n) {
      if (n == 1 || kernel(n) != kernel(n - 1) || kernel(n) != kernel(n + 1)) {
        problems.push_back({method, dtype, n, n});
      }
    }
  }
  return problems;
}

std::vector<Problem> Oblongs() {
  const std::vector<std::pair<int64_t, int64_t>> shapes = {
      {2, 1},   {1, 2},    {7, 3},    {3, 7},     {20, 4},   {32, 1},   {32, 9},
      {31, 20}, {33, 2},   {5, 40},   {64, 8},    {100, 17}, {40, 100}, {300, 70},
      {513, 5}, {513, 33}, {1024, 3}, {1025, 20}, {2049, 9}, {4096, 4}};
  std::vector<Problem> problems;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const auto& [rows, columns] : shapes) {
      problems.push_back({Method::kQr, dtype, rows, columns});
    }
  }
  return problems;
}

INSTANTIATE_TEST_SUITE_P(Lu, BatchedFactorTest, testing::ValuesIn(Squares(Method::kLu)),
                         ProblemName);
INSTANTIATE_TEST_SUITE_P(Cholesky, BatchedFactorTest, testing::ValuesIn(Squares(Method::kCholesky)),
                         ProblemName);
INSTANTIATE_TEST_SUITE_P(Qr, BatchedFactorTest, testing::ValuesIn(Squares(Method::kQr)),
                         ProblemName);
INSTANTIATE_TEST_SUITE_P(OblongQr, BatchedFactorTest, testing::ValuesIn(Oblongs()), ProblemName);

// One problem for each family of kernels.
std::vector<Problem> Samples(Method method) {
  return {{method, DType::kF32, 3, 3},
          {method, DType::kF64, 32, 32},
          {method, DType::kF32, 45, 45},
          {method, DType::kF64, 70, 70},
          {method, DType::kF64, 130, 130}};
}

using BatchedMemoryTest = BatchedFactorTest;

TEST_P(BatchedMemoryTest, NeedsNoWorkspace) {
  const int64_t count = OwnCount(2);
  const Buffer input = Upload(Cycle({Random(1)}, count));
  Must(stream().Synchronize());
  const auto quota = std::make_shared<Quota>("the limit", int64_t{1} << 40);
  const std::unique_ptr<Stream> limited = Must(device().NewStream({quota}));
  const auto factorize = [&] { return Factorization::Compute(*limited, method(), input.view()); };
  {
    const auto result = Must(factorize());
    quota->set_limit(quota->used());
  }
  EXPECT_TRUE(factorize().ok());
  Must(limited->Synchronize());
}

INSTANTIATE_TEST_SUITE_P(Lu, BatchedMemoryTest, testing::ValuesIn(Samples(Method::kLu)),
                         ProblemName);
INSTANTIATE_TEST_SUITE_P(Cholesky, BatchedMemoryTest, testing::ValuesIn(Samples(Method::kCholesky)),
                         ProblemName);
INSTANTIATE_TEST_SUITE_P(Qr, BatchedMemoryTest, testing::ValuesIn(Samples(Method::kQr)),
                         ProblemName);

using BatchedLuTest = BatchedFactorTest;

TEST_P(BatchedLuTest, ThePivotIsTheLargestToTheLastBit) {
  const double above_one = 1 + 2 * test::Epsilon(dtype());
  const HostArray a = Tabulate([&](int64_t i, int64_t j) {
    if (j > 0) return i == j ? 1.0 : 0.0;
    return i == rows() - 1 ? -above_one : 1;
  });
  EXPECT_EQ(Factor({a}).parts[2].ToDoubles()[0], rows() - 1);
}

TEST_P(BatchedLuTest, AFailedMatrixStillHasAPermutation) {
  const int64_t count = OwnCount(1);
  const Buffer a = Upload(Cycle({Tabulate([](int64_t, int64_t) { return kNan; })}, count));
  const std::vector<double> p = Item(Factor(a.view()).parts[2], 0).ToDoubles();
  std::vector<double> identity(rows());
  std::iota(identity.begin(), identity.end(), 0);
  EXPECT_TRUE(std::ranges::is_permutation(p, identity));
}

INSTANTIATE_TEST_SUITE_P(Lu, BatchedLuTest, testing::ValuesIn(Samples(Method::kLu)), ProblemName);

using BatchedCholeskyTest = BatchedFactorTest;

TEST_P(BatchedCholeskyTest, IgnoresTheUpperTriangle) {
  const std::vector<double> a = Random(1).ToDoubles();
  const Outcome outcome =
      Factor({Random(1),
              Tabulate([&](int64_t i, int64_t j) { return j > i ? kNan : a[i * rows() + j]; })});
  ExpectSameBits(outcome, 1, outcome, 0);
}

INSTANTIATE_TEST_SUITE_P(Cholesky, BatchedCholeskyTest,
                         testing::ValuesIn(Samples(Method::kCholesky)), ProblemName);

using BatchedQrTest = BatchedFactorTest;

TEST_P(BatchedQrTest, ColumnsMayDifferInSizeByTheWholeRange) {
  const std::vector<double> a = Random(1).ToDoubles();
  const int exponent = IsF32() ? 100 : 1000;
  const HostArray graded = Tabulate([&](int64_t i, int64_t j) {
    return std::ldexp(a[i * columns() + j], j % 2 == 0 ? exponent : -exponent);
  });
  const Outcome outcome = Factor({Random(1), graded});
  EXPECT_EQ(outcome.info[1], 0);
  EXPECT_TRUE(test::SameBits(Item(outcome.parts[0], 1), Item(outcome.parts[0], 0)));
}

TEST_P(BatchedQrTest, TheToleranceDecidesWhatIsDependent) {
  const HostArray a = Tabulate([](int64_t i, int64_t j) { return i == 0 ? 1 : (i == j) * 1e-3; });
  EXPECT_EQ(Factor({a}, {.tolerance = 2e-3}).info[0], 2);
  EXPECT_EQ(Factor({a}, {.tolerance = 5e-4}).info[0], 0);
}

INSTANTIATE_TEST_SUITE_P(Qr, BatchedQrTest, testing::ValuesIn(Samples(Method::kQr)), ProblemName);

}  // namespace
}  // namespace linalgd::core
