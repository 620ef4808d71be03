// Factors that are given, and Cholesky factors that are updated, downdated and extended.

#include <cmath>
#include <utility>

#include "tests/conformance/factor_checks.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::test {
namespace {

class UpdateTest : public PrecisionTest {
 protected:
  // a + v v^T, rounded once.
  static Array Plus(const ArrayView& a, const ArrayView& v) {
    const Array wide = Must(v.Copy(DType::kF64));
    const Array product = Must(Matmul(wide, Must(wide.Transpose())));
    return Must(Must(Map(MapKind::kAdd, Must(a.Copy(DType::kF64)), product)).Copy(dtype()));
  }
  // The worse of the ratios of its factor and of a solve.
  double Ratio(const ArrayView& a, const absl::StatusOr<Factorization>& f) {
    Must(f.status());
    const HostArray host = Download(a);
    const HostArray b = GaussianArray(dtype(), Concat(DropLast(a.shape(), 1), {2}), 3);
    return std::max(CholeskyRatio(host, Download(f->Extract(Part::kL))),
                    SolveRatio(host, Download(f->Solve(Upload(b))), b));
  }
  Array Definite(int64_t count, int64_t n) {
    return Upload(RandomMatrices(Method::kCholesky, dtype(), {count, n, n}, n));
  }
};
INSTANTIATE_TEST_SUITE_P(Precisions, UpdateTest, Precisions(), PrecisionTest::ParamName);

// The count and the order: on both sides of the switch between updates, and one that a GPU
// prepares.
constexpr std::pair<int64_t, int64_t> kSizes[] = {{40, 3}, {3, 17}, {2, 65}, {2, 257}, {1, 513}};

TEST_P(UpdateTest, AnUpdateAndItsDowndateMeetLapacksRatios) {
  for (const auto& [count, n] : kSizes) {
    const Array a = Definite(count, n);
    const Factorization f = Must(session().Factorize(a, Method::kCholesky));
    for (const int64_t k : {1, 2}) {
      SCOPED_TRACE(absl::StrCat(n, " ", k));
      const Array v = Upload(GaussianArray(dtype(), {count, n, k}, 2));
      Must(v.Scal(0.5 / std::sqrt(n)));
      const Array sum = Plus(a, v);
      EXPECT_LT(Ratio(sum, f.Update(v)), kRatioLimit);
      EXPECT_LT(Ratio(a, Must(session().Factorize(sum, Method::kCholesky)).Downdate(v)),
                kRatioLimit);
    }
    EXPECT_LT(Ratio(a, session().FromTriangle(Must(f.Extract(Part::kL)), Method::kCholesky)),
              kRatioLimit);
  }
}

TEST_P(UpdateTest, AppendedRowsMeetLapacksRatios) {
  for (const auto& [count, n] : kSizes) {
    const Array a = Definite(count, n);
    const int64_t old = n == 17 ? 9 : n - 1;
    const auto block = [&](int64_t top, int64_t bottom, int64_t left, int64_t right) {
      return Must(Must(a.Slice(1, top, bottom - top)).Slice(2, left, right - left));
    };
    const Factorization f = Must(session().Factorize(block(0, old, 0, old), Method::kCholesky));
    EXPECT_LT(Ratio(a, f.Append(block(0, old, old, n), block(old, n, old, n))), kRatioLimit) << n;
  }
}

TEST_P(UpdateTest, LosingDefinitenessFailsThatMatrixForGood) {
  const Factorization f = Factorize(Method::kCholesky, {2, 2, 2}, {4, 0, 0, 4, 1, 0, 0, 1});
  const Array v = Upload(dtype(), {2}, {0, 1});
  const Factorization smaller = Must(f.Downdate(v));
  EXPECT_EQ(Must(smaller.Info()), (Info{0, 2}));
  EXPECT_EQ(Must(Must(smaller.Update(v)).Info()), (Info{0, 2}));
  EXPECT_EQ(Must(f.Info()), (Info{0, 0}));
  EXPECT_TRUE(Refused(Outcome(smaller.Solve(v)), kFailedPrecondition, {"not positive definite"}));
  const Array corner = Upload(dtype(), {1, 1}, {0.5});
  EXPECT_EQ(Must(Must(f.Append(Must(v.Reshape({2, 1})), corner)).Info()), (Info{0, 3}));
}

TEST_P(UpdateTest, ATriangleSolvesAsItIs) {
  const Array a = Upload(dtype(), {2, 2}, {2, 6, 1, -4});
  const Array b = Upload(dtype(), {2}, {2, 9});
  const auto solved = [&](Method method) {
    return Download(Must(session().FromTriangle(a, method)).Solve(b));
  };
  EXPECT_TRUE(SameValues(solved(Method::kLower), MakeArray(dtype(), {2}, {1, -2})));
  EXPECT_TRUE(SameValues(solved(Method::kUpper), MakeArray(dtype(), {2}, {7.75, -2.25})));
  EXPECT_EQ(Must(Must(session().FromTriangle(a, Method::kCholesky)).Info()), Info{2});
}

TEST_P(UpdateTest, RefusesWhatDoesNotFit) {
  const Array a = Upload(dtype(), {2, 2}, {1, 0, 0, 1});
  const Array three = Upload(dtype(), {3}, {1, 2, 3});
  const Factorization f = Must(session().Factorize(a, Method::kCholesky));
  EXPECT_TRUE(Refused(session().FromTriangle(a, Method::kQr), kInvalidArgument, {"not qr"}));
  EXPECT_TRUE(Refused(Must(session().Factorize(a, Method::kLu)).Update(a), kInvalidArgument,
                      {"update: this needs cholesky, not lu"}));
  EXPECT_TRUE(
      Refused(f.Downdate(three), kInvalidArgument, {"downdate: v must have shape [..., 2]"}));
  EXPECT_TRUE(
      Refused(f.Append(a, three), kInvalidArgument, {"corner must have shape [..., 2, 2]"}));
}

}  // namespace
}  // namespace linalgd::test
