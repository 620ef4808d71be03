// `linalg solve` on wide systems, on any rank, and on batches.

#include <gmock/gmock.h>

#include <cmath>

#include "tests/client/cli/linalg_test.h"
#include "tests/support/generators.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class AnyShapeTest : public SolveTest {
 protected:
  testing::AssertionResult XIs(const Shape& shape, const std::vector<double>& values) const {
    return SameValues(Load("x.npy"), MakeArray(DType::kF64, shape, values), 1e-13, 1e-14);
  }
};

TEST_F(AnyShapeTest, AWideSystemGetsTheSolutionOfLeastNorm) {
  for (const std::string method : {"auto", "qr", "svd"}) {
    EXPECT_THAT(Solve("1,2,2\n", "18\n", "-o x.npy --method " + method).err,
                HasSubstr("1 x 3 for the least norm"));
    EXPECT_TRUE(XIs({3}, {2, 4, 4})) << method;
  }
  EXPECT_EQ(Solve("1e-200,0,0\n0,1,32\n", "1e-200,1025\n", "-o x.npy").status, 0);
  EXPECT_TRUE(XIs({3}, {1, 1, 32}));
  EXPECT_TRUE(Failed(Solve("1,2,2\n2,4,4\n", "18,36\n"), {"row 2", "depends", "--method svd"}));
  EXPECT_TRUE(Failed(Solve("1,2,2\n", "18\n", "--method lu"), {"square"}));
}

TEST_F(AnyShapeTest, SpectralMethodsSolveForAnyRankAndReportIt) {
  for (const std::string method : {"svd", "eigh"}) {
    const std::string flags = "-o x.npy --method " + method;
    EXPECT_THAT(Solve("1,1\n1,1\n", "1,3\n", flags).err, HasSubstr("rank 1 of 2"));
    EXPECT_TRUE(XIs({2}, {1, 1}));
    EXPECT_THAT(Solve("0,0\n0,0\n", "1,3\n", flags).err, HasSubstr("rank 0 of 2"));
    EXPECT_TRUE(XIs({2}, {0, 0}));
    EXPECT_THAT(Solve("0,1e-310\n1e-310,0\n", "1e-310,1e-310\n", flags).err, HasSubstr("rank 2"));
    EXPECT_TRUE(XIs({2}, {1, 1}));

    Write("a.csv", "-1,-1\n-1,-1\n");
    Write("b.csv", "1,3\n");
    EXPECT_EQ(Linalg(method + " a.csv --publish spectral").status, 0);
    EXPECT_THAT(Linalg("solve @spectral b.csv -o x.npy").err, HasSubstr("rank 1 of 2"));
    EXPECT_TRUE(XIs({2}, {-1, -1}));
  }
  EXPECT_TRUE(Failed(Solve("1,2\n3,4\n", "1,2\n", "--method eigh"), {"not symmetric"}));
}

TEST_F(AnyShapeTest, EachMatrixOfABatchHasItsRank) {
  const HostArray a =
      MakeArray(DType::kF64, {2, 3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 2, 0, 0, 0, 4, 0, 0, 0});
  const HostArray b = MakeArray(DType::kF64, {3}, {2, 2, 2});
  EXPECT_THAT(Solve(a, b, "--method svd").err,
              AllOf(HasSubstr("a batch of 2, each 3 x 3"), HasSubstr("ranks 3, 2 of 3")));
  EXPECT_TRUE(XIs({2, 3}, {2, 2, 2, 0, 1, 0.5}));

  EXPECT_TRUE(Failed(Solve(a, b), {"matrix 2 is singular", "--method svd", "--force"}));
  EXPECT_THAT(Solve(a, b, "--force").err, HasSubstr("warning"));
  EXPECT_TRUE(XIs({2, 3}, {2, 2, 2, NAN, NAN, NAN}));
}

TEST_F(AnyShapeTest, ANearlySingularMatrixOfABatchIsNamed) {
  const HostArray a = MakeArray(DType::kF64, {2, 2, 2}, {1, 2, 3, 4, 1, 1, 1, 1 + 0x1p-52});
  EXPECT_TRUE(Failed(Solve(a, MakeArray(DType::kF64, {2}, {1, 2})),
                     {"matrix 2 is singular to working precision"}));
}

TEST_F(AnyShapeTest, RightHandSidesBroadcastToTheBatch) {
  const HostArray a = MakeArray(DType::kF64, {2, 3, 1, 1}, {1, 2, 4, 8, 16, 32});
  EXPECT_EQ(Solve(a, MakeArray(DType::kF64, {2, 1, 1, 2}, {4, 8, 32, 64})).status, 0);
  EXPECT_TRUE(XIs({2, 3, 1, 2}, {4, 8, 2, 4, 1, 2, 4, 8, 2, 4, 1, 2}));
  EXPECT_EQ(Solve(a, MakeArray(DType::kF64, {2, 3, 1}, {1, 2, 4, 8, 16, 64})).status, 0);
  EXPECT_TRUE(XIs({2, 3, 1}, {1, 1, 1, 1, 1, 2}));
  EXPECT_TRUE(Failed(Solve(a, GaussianArray(DType::kF64, {2, 1, 1}, 1)), {"b.npy", "[2, 3]"}));
  EXPECT_THAT(
      Solve(GaussianArray(DType::kF64, {2, 2, 2}, 1), GaussianArray(DType::kF64, {2, 2}, 1)).err,
      HasSubstr("for one vector per matrix, save it with shape [2, 2, 1]"));
  EXPECT_EQ(
      Solve(MakeArray(DType::kF64, {0, 2, 2}, {}), MakeArray(DType::kF64, {2}, {1, 2})).status, 0);
  EXPECT_TRUE(XIs({0, 2}, {}));
}

TEST_F(AnyShapeTest, ABatchGivesWhatItsMatricesGiveAlone) {
  ForAll(12, [&] {
    const int64_t m = Pick(2, 20);
    const int64_t n = Pick(0, 1) == 0 ? m : Pick(2, 20);
    const int64_t sides = Pick(2, 3);
    const auto flags = PickOne<std::string>({"", "--method svd"});
    std::vector<HostArray> matrices;
    for (const double size : {1e-200, 1e200}) {
      const std::vector<double> noise = GaussianArray(DType::kF64, {m, n}, Pick(0, 99)).ToDoubles();
      matrices.push_back(
          MatrixOf(m, n, [&](int i, int j) { return (noise[i * n + j] + 20 * (i == j)) * size; }));
    }
    const HostArray b = GaussianArray(DType::kF64, {2, m, sides}, 1);
    Must(Solve(Stack(matrices), b, flags).status == 0);
    const HostArray together = Load("x.npy");
    for (int64_t i = 0; i < 2; ++i) {
      Must(Solve(matrices[i], Item(b, i), flags).status == 0);
      Must(SameValues(Item(together, i), Load("x.npy"), 1e-8));
    }
  });
}

}  // namespace
}  // namespace linalgd::test
