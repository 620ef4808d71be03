// Complex factorizations and eig, through the C++ client.

#include <algorithm>
#include <complex>
#include <vector>

#include "tests/conformance/factor_checks.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

using Complex = std::complex<double>;
using namespace std::complex_literals;

std::vector<Complex> NumbersOf(const HostArray& array) {
  return VisitFactorizable(array.dtype(), [&]<typename T>(T) {
    return std::vector<Complex>(array.values<T>().begin(), array.values<T>().end());
  });
}

// Matrices [count, m, n] with [[a, -b], [b, a]] for each a + bi, or real values [count, k] twice
// each. That keeps products and adjoints, so the ratios of real factors apply.
HostArray Embedded(const HostArray& array) {
  const std::vector<Complex> numbers = NumbersOf(array);
  const Shape& shape = array.shape();
  const int64_t n = shape.back();
  std::vector<double> parts;
  if (shape.size() == 2) {
    for (const Complex z : numbers) parts.insert(parts.end(), 2, z.real());
    return MakeArray(array.dtype(), {shape[0], 2 * n}, parts);
  }
  for (int64_t first = 0; first < std::ssize(numbers); first += n) {
    const absl::Span<const Complex> row(&numbers[first], n);
    for (const Complex z : row) parts.insert(parts.end(), {z.real(), -z.imag()});
    for (const Complex z : row) parts.insert(parts.end(), {z.imag(), z.real()});
  }
  return MakeArray(array.dtype().real(), {shape[0], 2 * shape[1], 2 * n}, parts);
}

class ComplexTest : public PrecisionTest {
 protected:
  Array Gaussian(const Shape& shape, uint64_t seed) {
    const HostArray parts = GaussianArray(dtype(), Concat(shape, {2}), seed);
    return Upload(Must(HostArray::FromBytes(dtype().complex(), shape,
                                            {parts.bytes().begin(), parts.bytes().end()})));
  }
  Array Numbers(const Shape& shape, const std::vector<Complex>& values) {
    return Must(Upload(Must(HostArray::FromValues(shape, values))).Copy(dtype().complex()));
  }
  static Array Adjoint(const ArrayView& x) {
    return Must(Map(MapKind::kConj, Must(x.Transpose())));
  }
  // Exactly Hermitian, and well conditioned.
  Array Definite(int64_t count, int64_t n) {
    const Array g = Gaussian({count, n, 2 * n + 4}, n);
    const Array product = Must(Matmul(g, Adjoint(g)));
    return Must(Map(MapKind::kAdd, product, Adjoint(product)));
  }
  static void ExpectNear(const absl::StatusOr<Array>& found, const std::vector<Complex>& expected) {
    const std::vector<Complex> numbers = NumbersOf(Download(found));
    ASSERT_EQ(numbers.size(), expected.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
      EXPECT_LT(std::abs(numbers[i] - expected[i]), 32 * Epsilon(dtype())) << i;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Precisions, ComplexTest, Precisions(), PrecisionTest::ParamName);

TEST_P(ComplexTest, FactorsAndSolvesMeetLapacksRatios) {
  for (const Method method :
       {Method::kLu, Method::kCholesky, Method::kQr, Method::kEigh, Method::kSvd}) {
    for (const auto& [count, n] : {std::pair{70, 3}, {3, 17}, {4, 65}, {1, 130}}) {
      SCOPED_TRACE(absl::StrCat(Name(method), " ", n));
      const bool general = method == Method::kLu || method == Method::kQr;
      const Array a = general ? Gaussian({count, n, n}, 1) : Definite(count, n);
      const Array b = Gaussian({count, n, 2}, 2);
      const Factorization f = Must(session().Factorize(a, method));
      const auto ratio = [&](const ArrayView& matrices, const SolveOptions& options) {
        return SolveRatio(Embedded(Download(matrices)), Embedded(Download(f.Solve(b, options))),
                          Embedded(Download(b)));
      };
      EXPECT_LT(ratio(a, {}), kRatioLimit);
      EXPECT_LT(ratio(Must(a.Transpose()), {.transpose = true}), kRatioLimit);
      EXPECT_LT(ratio(Adjoint(a), {.adjoint = true}), kRatioLimit);
      // A complex diagonal does not embed as a triangle.
      if (method == Method::kLu) continue;
      std::vector<HostArray> parts = ExtractParts(f);
      std::ranges::transform(parts, parts.begin(), Embedded);
      EXPECT_LT(FactorRatio(method, Embedded(Download(a)), parts), kRatioLimit);
    }
  }
}

TEST_P(ComplexTest, EigenvectorsAreNotConjugated) {
  const Factorization f =
      Must(session().Factorize(Numbers({2, 2}, {2, 1i, -1i, 2}), Method::kEigh));
  EXPECT_EQ(Must(f.Extract(Part::kW)).dtype(), dtype());
  ExpectNear(f.Extract(Part::kW), {1, 3});
  const Array v = Must(f.Extract(Part::kV));
  ExpectNear(Map(MapKind::kDivide, Must(v.Index(0, 1)), Must(v.Index(0, 0))), {1i, -1i});
}

TEST_P(ComplexTest, LogdetHasAComplexSignAndARealLogarithm) {
  const Factorization f = Must(session().Factorize(Numbers({2, 2}, {0, 2i, 3, 1}), Method::kLu));
  const auto [sign, log] = Must(f.Logdet());
  ExpectNear(sign.Copy(), {-1i});
  EXPECT_EQ(log.dtype(), dtype());
  ExpectNear(log.Copy(), {std::log(6.0)});
}

TEST_P(ComplexTest, ARealRotationHasConjugateEigenpairsAndCannotSolve) {
  const Factorization f = Factorize(Method::kEig, {2, 2}, {0, -2, 2, 0});
  ExpectNear(f.Extract(Part::kW), {2i, -2i});
  const Array v = Must(f.Extract(Part::kV));
  ExpectNear(Map(MapKind::kDivide, Must(v.Index(0, 1)), Must(v.Index(0, 0))), {-1i, 1i});
  EXPECT_TRUE(Refused(f.Solve(Upload(dtype(), {2}, {1, 1})), kInvalidArgument, {"not eig"}));
}

}  // namespace
}  // namespace linalgd::test
