// Logdet and Rcond, against LAPACK in f64.
#include <lapacke.h>

#include <cmath>
#include <vector>

#include "tests/conformance/factor_checks.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::test {
namespace {

struct Reference {
  double sign = 1;
  double log = 0;
  double rcond = 0;
};

Reference ReferenceFor(const HostArray& array) {
  Matrix a = Matrix::From(array);
  const int n = static_cast<int>(a.rows);
  const double norm = Norm1(a);
  for (double& value : a.values) value /= norm;
  std::vector<int> pivots(n);
  Must(LAPACKE_dgetrf(LAPACK_ROW_MAJOR, n, n, a.values.data(), n, pivots.data()) == 0);
  Reference reference;
  for (int i = 0; i < n; ++i) {
    if ((a(i, i) < 0) != (pivots[i] != i + 1)) reference.sign = -reference.sign;
    reference.log += std::log(std::abs(a(i, i)));
  }
  reference.log += n * std::log(norm);
  Must(LAPACKE_dgetri(LAPACK_ROW_MAJOR, n, a.values.data(), n, pivots.data()) == 0);
  reference.rcond = 1 / Norm1(a);
  return reference;
}

class ConditionTest : public MethodTest {
 protected:
  // The kinds whose determinant and inverse the dtype can resolve, and a Gaussian matrix.
  static HostArray Matrices(int64_t rows, int64_t columns) {
    std::vector<HostArray> items = {RandomMatrices(method(), dtype(), {rows, columns})};
    for (TestMatrix& matrix : TestMatrices(method(), dtype(), rows, columns)) {
      if (matrix.info == 0 && matrix.kind != MatrixKind::kNearlySingular) {
        items.push_back(std::move(matrix.a));
      }
    }
    return Stack(items);
  }

  void CheckRcond(int64_t rows, int64_t columns) {
    const HostArray a = Matrices(rows, columns);
    const Factorization f = Factorize(a);
    const HostArray measured = method() == Method::kQr ? Download(f.Extract(Part::kR)) : a;
    const HostArray rcond = Download(f.Rcond());
    ASSERT_EQ(rcond.dtype(), dtype());
    ASSERT_EQ(rcond.shape(), Shape{a.shape()[0]});
    for (int64_t i = 0; i < a.shape()[0]; ++i) {
      // An estimate finds a lower bound of the inverse's norm, so it errs upwards.
      const double excess = rcond.ToDoubles()[i] / ReferenceFor(Item(measured, i)).rcond;
      EXPECT_TRUE(excess > 0.98 && excess < 10)
          << excess << " times the exact value, for matrix " << i << " of " << ToString(a.shape());
    }
  }
};

using RcondTest = ConditionTest;
INSTANTIATE_TEST_SUITE_P(, RcondTest, MethodsAndPrecisions(), MethodTest::ParamName);

TEST_P(RcondTest, IsAboveTheExactValueByLessThanTenTimes) {
  CheckRcond(1, 1);
  for (const int64_t n : kFewOrders) {
    CheckRcond(n, n);
    if (method() == Method::kQr) CheckRcond(n, (n + 1) / 2);
  }
}

// Beyond that it depends on the GPU's shared memory: see GpuFactorizationTest.
TEST_P(RcondTest, IsExactUpToOrder32AndOnAnyGpuUpTo48) {
  for (const int64_t n : {4, 5, 8, 9, 16, 17, 32, 33, 48}) {
    if (n > 32 && !OnGpu()) break;
    const HostArray a = Regular({19, n, n});
    const Factorization f = Factorize(a);
    const HostArray measured = method() == Method::kQr ? Download(f.Extract(Part::kR)) : a;
    const std::vector<double> rcond = Download(f.Rcond()).ToDoubles();
    for (int64_t i = 0; i < 19; ++i) {
      EXPECT_NEAR(rcond[i] / ReferenceFor(Item(measured, i)).rcond, 1, 1e-4)
          << i << " of order " << n;
    }
  }
}

TEST_P(RcondTest, ExposesWhatAnInfoOfZeroHides) {
  const Factorization f = Factorize(MakeArray(dtype(), {2, 2}, {1, 0, 0, 0x1p-60}));
  EXPECT_EQ(Must(f.Info()), Info{0});
  EXPECT_TRUE(SameValues(Download(f.Rcond()), MakeArray(dtype(), {}, {0x1p-60}), 1e-5));
}

using LogdetTest = ConditionTest;
INSTANTIATE_TEST_SUITE_P(, LogdetTest,
                         testing::Combine(testing::Values(Method::kLu, Method::kCholesky),
                                          Precisions()),
                         MethodTest::ParamName);

TEST_P(LogdetTest, MatchesLapackAlsoWhereTheDeterminantLeavesTheRange) {
  for (const int64_t n : kFewOrders) {
    const HostArray a = Matrices(n, n);
    const Factorization::SignAndLog logdet = Must(Factorize(a).Logdet());
    const std::vector<double> signs = Download(logdet.sign).ToDoubles();
    const std::vector<double> logs = Download(logdet.log).ToDoubles();
    ASSERT_EQ(std::ssize(logs), a.shape()[0]);
    for (int64_t i = 0; i < a.shape()[0]; ++i) {
      const Reference reference = ReferenceFor(Item(a, i));
      const double error = Epsilon(dtype()) * (n / reference.rcond + std::abs(reference.log));
      EXPECT_EQ(signs[i], reference.sign) << "matrix " << i << " of order " << n;
      EXPECT_NEAR(logs[i], reference.log, 8 * error) << "matrix " << i << " of order " << n;
    }
  }
}

TEST_P(LogdetTest, HasTheShapeOfTheBatchAndTheSignOfEachMatrix) {
  const HostArray a = Regular({4, 25, 5, 5});
  const Factorization::SignAndLog logdet = Must(Factorize(a).Logdet());
  std::vector<double> signs;
  std::vector<double> logs;
  for (int64_t i = 0; i < 100; ++i) {
    const Reference reference = ReferenceFor(Item(Item(a, i / 25), i % 25));
    signs.push_back(reference.sign);
    logs.push_back(reference.log);
  }
  EXPECT_TRUE(SameValues(Download(logdet.sign), MakeArray(dtype(), {4, 25}, signs)));
  EXPECT_TRUE(SameValues(Download(logdet.log), MakeArray(dtype(), {4, 25}, logs),
                         kRatioLimit * Epsilon(dtype())));
}

TEST_P(LogdetTest, TheEmptyMatrixHasDeterminantOne) {
  const Factorization::SignAndLog logdet = Must(Factorize(MakeArray(dtype(), {0, 0}, {})).Logdet());
  EXPECT_EQ(Download(logdet.sign).ToDoubles(), std::vector<double>{1});
  EXPECT_EQ(Download(logdet.log).ToDoubles(), std::vector<double>{0});
}

}  // namespace
}  // namespace linalgd::test
