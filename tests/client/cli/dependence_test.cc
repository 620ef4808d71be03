// What `linalg solve` refuses as dependent, what it still solves, and the digits that it promises.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/client/cli/linalg_test.h"
#include "tests/support/generators.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using DependenceTest = SolveTest;

HostArray YearsAndAges(int64_t rows, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> values;
  for (int64_t i = 0; i < rows; ++i) {
    const auto year = static_cast<double>(1950 + random() % 50);
    const auto age = static_cast<double>(random() % 10);
    values.insert(values.end(), {year, year + age, age});
  }
  return MakeArray(DType::kF64, {rows, 3}, values);
}

// Integers of about `largest_bits` or fewer, in columns of different sizes, one of which is the sum
// of two others. The sum is exact even in f32. Which of the three comes last is left to chance.
std::vector<std::vector<double>> PickDependentColumns(int64_t m, int64_t n, int largest_bits) {
  std::mt19937_64 random(Pick(0, 1 << 30));
  std::vector<std::vector<double>> columns(n, std::vector<double>(m));
  for (std::vector<double>& column : columns) {
    const uint64_t offset = random() % (uint64_t{1} << Pick(0, largest_bits));
    const uint64_t spread = uint64_t{2} << Pick(0, largest_bits - 1);
    for (double& value : column) value = static_cast<double>(offset + random() % spread);
  }
  for (int64_t i = 0; i < m; ++i) columns[0][i] = columns[1][i] + columns[n - 1][i];
  std::shuffle(columns.begin(), columns.end(), random);
  return columns;
}

TEST_F(DependenceTest, AYearAnAgeAndTheirSumAreRefused) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const HostArray b = GaussianArray(DType::kF64, {300}, seed);
    EXPECT_TRUE(Failed(Solve(YearsAndAges(300, seed), b), {"depend", "--method svd"})) << seed;
    EXPECT_EQ(Linalg("factorize a.npy --method qr --force --publish years").status, 0);
    EXPECT_TRUE(Failed(Linalg("solve @years b.npy"), {"depend"})) << seed;
  }
}

TEST_F(DependenceTest, EveryMatrixOfExactlyLowerRankIsRefused) {
  ForAll(120, [&] {
    const auto method = PickOne<std::string>({"auto", "qr", "qr", "lu", "cholesky"});
    const DType dtype = PickOne<DType>({DType::kF64, DType::kF32});
    const int64_t n = Pick(0, 3) == 0 ? Pick(9, 40) : Pick(2, 8);
    const bool gram = method == "cholesky";
    const int64_t m = gram || method == "lu" ? n : PickOne<int64_t>({n, n + 1, 300, 5000});
    // The products of a Gram matrix must be exact too.
    const auto columns = PickDependentColumns(m, n, gram && dtype == DType::kF32 ? 7 : 15);
    std::vector<int> exponents(n);
    for (int& exponent : exponents) exponent = static_cast<int>(Pick(-30, 30));
    HostArray a = MatrixOf(m, n, [&](int i, int j) {
      if (!gram) return std::ldexp(columns[j][i], exponents[j]);
      double sum = 0;
      for (int64_t k = 0; k < m; ++k) sum += columns[i][k] * columns[j][k];
      return std::ldexp(sum, exponents[i] + exponents[j]);
    });
    if (m != n && Pick(0, 3) == 0) a = Transposed(a);
    const HostArray b = GaussianArray(dtype, {a.shape()[0]}, 1);
    Must(Failed(Solve(Cast(a, dtype), b, "--method " + method), {"a.npy", "--method svd"}));
  });
}

TEST_F(DependenceTest, AMillionRowsOfF32StillFit) {
  constexpr int64_t kRows = 1'000'000;
  const std::vector<double> noise = GaussianArray(DType::kF64, {kRows}, 1).ToDoubles();
  // Whole heights make the weights exact. Around 1,700 the condition number is about 500.
  for (const double mean : {170.0, 1700.0}) {
    const auto height = [&](int i) { return std::round(mean + 8 * noise[i]); };
    const HostArray a = MatrixOf(kRows, 2, [&](int i, int j) { return j == 0 ? 1 : height(i); });
    const HostArray b = MatrixOf(kRows, 1, [&](int i, int) { return 0.75 * height(i) - 80; });
    const Finished run = Solve(Cast(a, DType::kF32), Cast(b, DType::kF32));
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_GE(CorrectDigits(Load("x.npy"), {-80, 0.75}), std::max(3, PromisedDigits(run) - 1));
  }
}

TEST_F(DependenceTest, AMatrixThatLeavesAFewDigitsStillSolves) {
  const HostArray hilbert = MatrixOf(10, 10, [](int i, int j) { return 1.0 / (i + j + 1); });
  for (const std::string method : {"lu", "cholesky", "qr"}) {
    const Finished run = Solve(hilbert, GaussianArray(DType::kF64, {10}, 1), "--method " + method);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_LE(PromisedDigits(run), 4);
  }
}

TEST_F(DependenceTest, TheDigitsOfAFitCountItsResidual) {
  const HostArray a = MatrixOf(21, 6, [](int i, int j) { return std::pow(i, j); });
  // A sixth difference is orthogonal to every polynomial of degree 5, so x stays all ones.
  const std::vector<double> difference = {1, -6, 15, -20, 15, -6, 1};
  const auto digits_with = [&](double residual) {
    // Too many right-hand sides to be polished.
    const HostArray b = MatrixOf(21, 9, [&](int i, int) {
      return (i == 1 ? 6 : (std::pow(i, 6) - 1) / (i - 1)) + residual * difference[i % 7];
    });
    const Finished run = Solve(a, b);
    const int promised = PromisedDigits(run);
    EXPECT_LE(promised, CorrectDigits(Load("x.npy"), std::vector<double>(54, 1)) + 1);
    return promised;
  };
  EXPECT_GE(digits_with(0), 8);
  EXPECT_LE(digits_with(1e8), 4);
}

}  // namespace
}  // namespace linalgd::test
