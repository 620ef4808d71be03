#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/core/cuda/batched/fixture.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

using test::Item;
using test::Must;

class BatchedSolveTest : public BatchedTest {
 protected:
  HostArray Solve(const HostArray& a, const HostArray& b, bool transpose = false) {
    const SolveOptions options{.vectors = false, .transpose = transpose, .allow_failed = true};
    const std::unique_ptr<Factorization> factors = Factorize(Upload(a).view());
    return Download(Must(factors->Solve(stream(), Upload(b).view(), options)).view());
  }

  // LAPACK's kinds of matrix, of which the singular ones must not disturb their neighbours.
  void ExpectSolves(int64_t rhs, bool transpose) {
    const std::vector<test::TestMatrix> kinds =
        test::TestMatrices(method(), dtype(), rows(), rows());
    std::vector<HostArray> matrices(kinds.size());
    std::ranges::transform(kinds, matrices.begin(), &test::TestMatrix::a);
    const int64_t count = OwnCount(rows() <= 32 ? 131 : std::ssize(kinds));
    const HostArray a = Cycle(matrices, count);
    const HostArray b = test::GaussianArray(dtype(), {count, rows(), rhs}, 7);
    const HostArray x = Solve(a, b, transpose);
    for (int64_t i = 0; i < count; ++i) {
      const test::TestMatrix& matrix = kinds[i % kinds.size()];
      if (matrix.info != 0) continue;
      const HostArray system = transpose ? test::Transposed(matrix.a) : matrix.a;
      EXPECT_LT(test::SolveRatio(system, Item(x, i), Item(b, i)), test::kRatioLimit)
          << "matrix " << i << ", " << test::Name(matrix.kind);
    }
  }
};

TEST_P(BatchedSolveTest, SolvesForOneRightHandSide) { ExpectSolves(1, false); }

TEST_P(BatchedSolveTest, SolvesTheTransposeForSeveral) { ExpectSolves(7, true); }

TEST_P(BatchedSolveTest, SolvesForMany) { ExpectSolves(37, GetParam().rows % 2 != 0); }

TEST_P(BatchedSolveTest, DividesExactlyEvenBySubnormals) {
  const double tiny = std::ldexp(1, dtype() == DType::kF32 ? -140 : -1040);
  std::vector<double> diagonal(rows() * rows());
  std::vector<double> sides(rows());
  for (int64_t i = 0; i < rows(); ++i) sides[i] = diagonal[i * (rows() + 1)] = i % 2 ? 49 : tiny;
  const int64_t count = OwnCount(1);
  const HostArray x = Solve(Cycle({test::MakeArray(dtype(), {rows(), rows()}, diagonal)}, count),
                            Cycle({test::MakeArray(dtype(), {rows(), 1}, sides)}, count));
  EXPECT_EQ(x.ToDoubles(), std::vector<double>(count * rows(), 1));
}

std::vector<Problem> Problems(const std::vector<int64_t>& sizes) {
  std::vector<Problem> problems;
  for (const Method method : {Method::kLu, Method::kCholesky}) {
    for (const DType dtype : {DType::kF32, DType::kF64}) {
      for (const int64_t n : sizes) problems.push_back({method, dtype, n, n});
    }
  }
  return problems;
}

INSTANTIATE_TEST_SUITE_P(Sizes, BatchedSolveTest,
                         testing::ValuesIn(Problems({1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65,
                                                     200, 512})),
                         ProblemName);

using BatchedWideSolveTest = BatchedSolveTest;

TEST_P(BatchedWideSolveTest, SolvesAFewMatricesForVeryMany) { ExpectSolves(1700, false); }

INSTANTIATE_TEST_SUITE_P(Sizes, BatchedWideSolveTest, testing::ValuesIn(Problems({40})),
                         ProblemName);

class BatchedLeastSquaresTest : public BatchedSolveTest {
 protected:
  void ExpectFits(int64_t rhs) {
    const int64_t count = OwnCount(rows() <= 32 ? 131 : 5);
    const HostArray a = test::RandomMatrices(method(), dtype(), {count, rows(), columns()});
    const HostArray b = test::GaussianArray(dtype(), {count, rows(), rhs}, 7);
    const auto ratio = rows() == columns() ? test::SolveRatio : test::LeastSquaresRatio;
    EXPECT_LT(ratio(a, Solve(a, b), b), test::kRatioLimit);
  }
};

TEST_P(BatchedLeastSquaresTest, FitsOneRightHandSide) { ExpectFits(1); }

TEST_P(BatchedLeastSquaresTest, FitsSeveral) { ExpectFits(7); }

std::vector<Problem> Fits() {
  const std::vector<std::pair<int64_t, int64_t>> shapes = {
      {1, 1},    {3, 3},     {7, 3},   {16, 16},  {32, 9},   {33, 33},
      {100, 17}, {256, 256}, {513, 5}, {1024, 3}, {1025, 20}};
  std::vector<Problem> problems;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const auto& [rows, columns] : shapes) {
      problems.push_back({Method::kQr, dtype, rows, columns});
    }
  }
  return problems;
}

INSTANTIATE_TEST_SUITE_P(Shapes, BatchedLeastSquaresTest, testing::ValuesIn(Fits()), ProblemName);

using BatchedManySidesTest = BatchedSolveTest;

// Enough matrices that the kernels for full GPUs are chosen, and a block takes several turns.
TEST_P(BatchedManySidesTest, SolvesALargeBatch) {
  const int64_t count = rows() <= 8 ? 9000 : rows() == 33 ? 4300 : 520;
  const Shape shape = {rows(), rows()};
  const HostArray a = Cycle({test::RandomMatrices(method(), dtype(), shape, 1),
                             test::RandomMatrices(method(), dtype(), shape, 2)},
                            count);
  for (const int64_t rhs : {5, 14, 35}) {
    const HostArray b = Cycle({test::GaussianArray(dtype(), {rows(), rhs}, 7)}, count);
    const HostArray x = Solve(a, b);
    for (const int64_t i : {int64_t{0}, count - 1}) {
      EXPECT_LT(test::SolveRatio(Item(a, i), Item(x, i), Item(b, i)), test::kRatioLimit) << rhs;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, BatchedManySidesTest, testing::ValuesIn(Problems({6, 33, 96, 100})),
                         ProblemName);

}  // namespace
}  // namespace linalgd::core
