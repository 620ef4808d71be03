// `linalg` on complex files.

#include <gmock/gmock.h>

#include <complex>
#include <vector>

#include "tests/client/cli/linalg_test.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using Complex = std::complex<double>;
using testing::HasSubstr;
using namespace std::complex_literals;

HostArray Numbers(const Shape& shape, const std::vector<Complex>& values) {
  return Must(HostArray::FromValues(shape, values));
}

class ComplexFilesTest : public SolveTest {
 protected:
  void ExpectX(const std::vector<Complex>& expected) const {
    const HostArray x = Load("x.npy");
    ASSERT_EQ(x.values<Complex>().size(), expected.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_LT(std::abs(x.values<Complex>()[i] - expected[i]), 1e-13) << i;
    }
  }

  const HostArray hermitian_ = Numbers({2, 2}, {2, 1i, -1i, 2});
  const HostArray general_ = Numbers({2, 2}, {1, 1i, 2i, 3});
};

TEST_F(ComplexFilesTest, SolveChoosesItsMethodAndCountsDigitsOfWholeNumbers) {
  const Finished run = Solve(hermitian_, Numbers({2}, {1, 1i}));
  EXPECT_THAT(run.err, HasSubstr("2 x 2 by cholesky in c128"));
  EXPECT_GE(PromisedDigits(run), 13);
  ExpectX({1, 1i});
  EXPECT_THAT(Solve(general_, Numbers({2, 2}, {0, 1, 5i, 2i})).err, HasSubstr("by lu in c128"));
  ExpectX({1, 1, 1i, 0});
  EXPECT_THAT(Linalg("solve a.npy b.npy --dtype f32").err, HasSubstr("in c64"));
}

TEST_F(ComplexFilesTest, SolveReportsTheComplexRankAndPivot) {
  const HostArray singular = Numbers({2, 2}, {1, 1i, 2, 2i});
  const HostArray b = Numbers({2}, {2, 4});
  EXPECT_TRUE(Failed(Solve(singular, b), {"pivot 2 of its LU"}));
  EXPECT_THAT(Solve(singular, b, "--method svd").err, HasSubstr("rank 1 of 2"));
  ExpectX({1, -1i});
  EXPECT_TRUE(Failed(Solve(singular, b, "--method eig"), {"eig"}));
}

TEST_F(ComplexFilesTest, AHermitianMethodRefusesOtherMatrices) {
  Save("symmetric.npy", Numbers({2, 2}, {2, 1i, 1i, 2}));
  Save("diagonal.npy", Numbers({2, 2}, {2.0 + 1i, 1, 1, 2}));
  EXPECT_TRUE(Failed(Linalg("eigh symmetric.npy"), {"not Hermitian", "row 2, column 1 is 0+1j"}));
  EXPECT_TRUE(Failed(Linalg("solve diagonal.npy diagonal.npy --method cholesky"),
                     {"row 1, column 1 is 2+1j, which is not real"}));
}

TEST_F(ComplexFilesTest, FactorsAreWrittenAndPublished) {
  Save("h.npy", hermitian_);
  ASSERT_EQ(Linalg("eigh h.npy -o out").status, 0);
  EXPECT_THAT(Load("out/W.npy").values<double>(),
              testing::Pointwise(testing::DoubleNear(1e-14), {1.0, 3.0}));
  EXPECT_EQ(Load("out/V.npy").dtype(), DType::kC128);
  Write("turn.csv", "0,-1\n1,0\n");
  ASSERT_EQ(Linalg("factorize turn.csv --method eig -o out").status, 0);
  EXPECT_EQ(Load("out/W.npy").dtype(), DType::kC128);

  Save("g.npy", general_);
  Write("b.csv", "5\n0\n");
  ASSERT_EQ(Linalg("factorize g.npy --method qr --publish complex").status, 0);
  ASSERT_EQ(Linalg("solve @complex b.csv -o x.npy").status, 0);
  ExpectX({3, -2i});
}

}  // namespace
}  // namespace linalgd::test
