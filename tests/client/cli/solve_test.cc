#include <gmock/gmock.h>

#include <cmath>

#include "tests/client/cli/linalg_test.h"
#include "tests/support/generators.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST_F(SolveTest, PrintsOnlyTheSolutionAndReportsTheRest) {
  const Finished run = Solve("0,2\n4,0\n", "6\n4\n");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.out, "1\n3\n");
  EXPECT_THAT(run.err, AllOf(HasSubstr("2 x 2 by lu in f64 on "), HasSubstr("residual 0 "),
                             HasSubstr("condition number 2")));
}

TEST_F(SolveTest, ASingleRowOrColumnIsAVector) {
  for (const char* b : {"6,4\n", "6\n4\n"}) {
    EXPECT_EQ(Solve("0,2\n4,0\n", b, "-o x.npy").status, 0);
    EXPECT_TRUE(SameValues(Load("x.npy"), MakeArray(DType::kF64, {2}, {1, 3})));
  }
  EXPECT_EQ(Solve("0,2\n4,0\n", "6,2,8\n4,8,4\n").out, "1 2 1\n3 1 4\n");
}

TEST_F(SolveTest, TheHeadersOfPandasAreNeverAnEquation) {
  for (const auto& [a, b] : {std::pair("0,1\n2,1\n1,3\n", "0\n4\n7\n"),
                             std::pair("0,1\n2.0,1.0\n1.0,3.0\n", "0\n4.0\n7.0\n"),
                             std::pair("0 1\r\n2 1\r\n1 3\r\n", "0\r\n4\r\n7\r\n")}) {
    EXPECT_TRUE(Failed(Solve(a, b), {"--header 1"})) << a;
    EXPECT_EQ(Solve(a, b, "--header 1 -o x.npy").status, 0);
    EXPECT_TRUE(SameValues(Load("x.npy"), MakeArray(DType::kF64, {2}, {1, 2}), 1e-14));
    EXPECT_THAT(Solve(a, b, "--header 0").err, HasSubstr("solved 3 x 2"));
  }
  EXPECT_TRUE(Failed(Solve("0,1\n2,1\n1,3\n", "4\n7\n"), {"b.csv", "header"}));
  EXPECT_EQ(Solve("0,1\n1,0\n", "0\n1\n").out, "1\n0\n");
  EXPECT_EQ(Solve("0,1\n1,1\n2,1\n", "1\n3\n5\n").status, 0);
}

TEST_F(SolveTest, AutoChoosesTheMethod) {
  EXPECT_THAT(Solve("4,2\n2,5\n", "1,1").err, HasSubstr("by cholesky"));
  EXPECT_THAT(Solve("4,2\n2.000000000000004,5\n", "1,1").err, HasSubstr("by cholesky"));
  EXPECT_THAT(Solve("4,2\n2.0000000001,5\n", "1,1").err, HasSubstr("by lu"));
  EXPECT_THAT(Solve("1,2\n2,1\n", "1,1").err,
              AllOf(HasSubstr("not positive definite"), HasSubstr("by lu")));
  EXPECT_THAT(Solve("1,0\n0,1\n1,1\n", "1,1,1").err, HasSubstr("least squares by qr"));
}

TEST_F(SolveTest, RefusalsNameTheCause) {
  EXPECT_TRUE(Failed(Solve("1,1\n1,1\n", "1,2"), {"a.csv", "singular"}));
  EXPECT_TRUE(Failed(Solve("1,1\n1,1\n", "1,2", "--force"), {"singular"}));
  EXPECT_TRUE(Failed(Solve("0,0\n0,0\n", "1,2"), {"singular"}));
  EXPECT_TRUE(Failed(Solve("1,1\n5,5\n3,3\n", "1,2,3"), {"column 2", "depends"}));
  EXPECT_TRUE(Failed(Solve("4,1\n2,5\n", "1,2", "--method cholesky --force"), {"not symmetric"}));
  EXPECT_TRUE(Failed(Solve("1,2\n2,1\n", "1,2", "--method cholesky"), {"not positive definite"}));
  EXPECT_TRUE(Failed(Solve("1,nan\n2,1\n", "1,2"), {"a.csv", "row 1, column 2", "not finite"}));
  EXPECT_TRUE(Failed(Solve("1,0\n0,1\n", "1,inf"), {"b.csv", "row 2", "not finite"}));
  EXPECT_TRUE(Failed(Solve("1,0\n0,1\n1,1\n", "1,2,3", "--method lu"), {"square"}));
  EXPECT_TRUE(Failed(Solve("1,0\n0,1\n", "1,2,3"), {"b.csv", "2 numbers", "[1, 3]"}));
}

TEST_F(SolveTest, ARefusalLeavesTheOldOutput) {
  Write("x.csv", "old");
  EXPECT_EQ(Solve("1,1\n1,1\n", "1,2", "-o x.csv").status, 1);
  EXPECT_EQ(ContentOf(folder().Path("x.csv")), "old");
}

TEST_F(SolveTest, ANearlySingularMatrixNeedsForce) {
  const std::string a = "1,1\n1,1.0000000000000002\n";
  EXPECT_TRUE(Failed(Solve(a, "1,1"), {"singular to working precision", "--force"}));
  const Finished forced = Solve(a, "1,1", "--force");
  EXPECT_EQ(forced.status, 0);
  EXPECT_THAT(forced.out, testing::MatchesRegex("1\n-?0\n"));
  EXPECT_THAT(forced.err, HasSubstr("warning"));
}

TEST_F(SolveTest, SolvesAtBothEndsOfTheRange) {
  EXPECT_EQ(Solve("0,1e-310\n1e-310,0\n", "1e-310,1e-310").out, "1\n1\n");
  EXPECT_EQ(Solve("1e308,1e308\n-1e308,1e308\n", "1e308,1e308", "-o x.npy").status, 0);
  EXPECT_TRUE(SameValues(Load("x.npy"), MakeArray(DType::kF64, {2}, {0, 1}), 0, 1e-15));
  EXPECT_EQ(Solve("1e300,0\n0,1e-300\n", "1e300,1e-300", "--dtype f32 --method lu -o x.npy").status,
            0);
  EXPECT_TRUE(SameValues(Load("x.npy"), MakeArray(DType::kF32, {2}, {1, 1}), 1e-6));
}

TEST_F(SolveTest, RefusesASolutionThatTheDTypeCannotHold) {
  EXPECT_TRUE(Failed(Solve("1e-300\n", "1e300\n"), {"overflows f64"}));
  EXPECT_TRUE(Failed(Solve("1\n", "1e39\n", "--dtype f32"), {"overflows f32"}));
  EXPECT_TRUE(Failed(Solve("1e300\n", "1e-300\n"), {"residual is bad"}));
}

TEST_F(SolveTest, ComputesInF32OnlyIfAllInputIsF32) {
  const auto dtype_of_x = [&](DType a, DType b) {
    EXPECT_EQ(Solve(MakeArray(a, {1, 1}, {2}), MakeArray(b, {1}, {3})).status, 0);
    return Load("x.npy").dtype();
  };
  EXPECT_EQ(dtype_of_x(DType::kF32, DType::kF16), DType::kF32);
  EXPECT_EQ(dtype_of_x(DType::kF32, DType::kF64), DType::kF64);
  EXPECT_EQ(dtype_of_x(DType::kI8, DType::kI64), DType::kF64);
}

TEST_F(SolveTest, EmptyAndZeroProblemsSucceed) {
  EXPECT_EQ(Solve(MakeArray(DType::kF64, {0, 0}, {}), MakeArray(DType::kF64, {0}, {})).status, 0);
  EXPECT_EQ(Load("x.npy").shape(), Shape{0});
  EXPECT_EQ(Solve(MakeArray(DType::kF64, {1, 1}, {2}), MakeArray(DType::kF64, {1, 0}, {})).status,
            0);
  EXPECT_EQ(Load("x.npy").shape(), (Shape{1, 0}));
  EXPECT_EQ(Solve("2\n", "0\n").out, "0\n");
}

TEST_F(SolveTest, RefinementCorrectsPivotGrowth) {
  const HostArray a =
      MatrixOf(40, 40, [](int i, int j) { return i == j || j == 39 ? 1 : -(i > j); });
  const HostArray b = GaussianArray(DType::kF64, {40, 2}, 1);
  EXPECT_THAT(Solve(a, b).err, HasSubstr("refined"));
  EXPECT_LT(SolveRatio(a, Load("x.npy"), b), kRatioLimit);
}

TEST_F(SolveTest, FitsColumnsOfVeryDifferentSizes) {
  const HostArray a = MatrixOf(50, 3, [](int i, int j) { return std::pow(1e10 * i, j); });
  const HostArray b = MatrixOf(50, 1, [](int i, int) { return 1 + 2 * i + 3 * i * i; });
  EXPECT_THAT(Solve(a, b).err, HasSubstr("after scaling"));
  EXPECT_TRUE(SameValues(Load("x.npy"), MakeArray(DType::kF64, {3}, {1, 2e-10, 3e-20}), 1e-10));
}

TEST_F(SolveTest, AnIllConditionedFitOfNoiseIsNotRefused) {
  const HostArray a = MatrixOf(40, 14, [](int i, int j) { return std::pow(i / 40.0, j); });
  const Finished run = Solve(a, GaussianArray(DType::kF64, {40}, 1));
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(SolveTest, ScalingRowsOrColumnsDoesNotSpoilASolution) {
  ForAll(25, [&] {
    const int64_t n = Pick(1, 12);
    const DType dtype = PickOne<DType>({DType::kF64, DType::kF32});
    const bool by_rows = Pick(0, 1) == 0;
    std::vector<double> factors(n);
    for (double& factor : factors) factor = std::pow(10, Pick(-15, 15));
    const std::vector<double> noise = GaussianArray(DType::kF64, {n, n}, Pick(0, 99)).ToDoubles();
    const HostArray a =
        Cast(MatrixOf(n, n,
                      [&](int i, int j) {
                        return (noise[i * n + j] + (i == j ? 20 : 0)) * factors[by_rows ? i : j];
                      }),
             dtype);
    const HostArray b = GaussianArray(dtype, {n, 2}, 1);
    const Finished run = Solve(a, b, PickOne<std::string>({"", "--method qr"}));
    Must(testing::AssertionResult(run.status == 0) << run.err);
    Must(SolveRatio(a, Load("x.npy"), b) < kRatioLimit);
  });
}

TEST_F(SolveTest, APublishedFactorizationServesLaterCommands) {
  Write("a.csv", "4,2\n2,5\n");
  Write("b.csv", "8,12\n");
  const Finished published =
      Linalg("factorize a.csv --method cholesky --dtype f32 --publish model");
  EXPECT_EQ(published.status, 0) << published.err;
  EXPECT_EQ(published.out, "");
  const Finished run = Linalg("solve @model b.csv");
  EXPECT_EQ(run.out, "1\n2\n");
  EXPECT_THAT(run.err, AllOf(HasSubstr("cholesky in f32"), HasSubstr("condition number")));

  Write("b.csv", "1e39,1\n");
  EXPECT_TRUE(Failed(Linalg("solve @model b.csv"), {"b.csv", "too large for f32"}));
  Write("b.csv", "1,2,3\n");
  EXPECT_TRUE(Failed(Linalg("solve @model b.csv"), {"b.csv", "[1, 3]"}));
  EXPECT_TRUE(Failed(Linalg("solve @unknown b.csv"), {"unknown"}));
}

TEST_F(SolveTest, APublishedMatrixThatIsNearlySingularNeedsForce) {
  Write("a.csv", "1,1\n1,1.0000000000000002\n");
  Write("b.csv", "1,1\n");
  EXPECT_EQ(Linalg("factorize a.csv --method lu --publish weak").status, 0);
  EXPECT_TRUE(Failed(Linalg("solve @weak b.csv"), {"singular to working precision"}));
  EXPECT_EQ(Linalg("solve @weak b.csv --force").status, 0);
}

}  // namespace
}  // namespace linalgd::test
