#include <gmock/gmock.h>

#include <cmath>

#include "tests/client/cli/linalg_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

using CommandsTest = LinalgTest;

TEST_F(CommandsTest, HelpHasExamplesAndVersionHasANumber) {
  for (const char* command : {"", "solve", "factorize", "eigh", "svd", "mean", "fill", "scal"}) {
    const Finished run = Linalg(std::string(command) + " --help");
    EXPECT_EQ(run.status, 0) << command;
    EXPECT_THAT(run.out, HasSubstr("Example")) << command;
  }
  EXPECT_THAT(Linalg("--version").out, testing::MatchesRegex("linalg [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(CommandsTest, BadUsageExitsWithTwo) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "command"},
      {"invert A", "invert"},
      {"solve A", "b is required"},
      {"solve A b --method guess", "guess"},
      {"mean X --header -1", "--header"},
      {"status --timeout soon", "--timeout"},
      {"solve A b --dtype f16", "f32|f64"},
      {"solve @m b --method lu", "published"},
      {"factorize A", "--method"},
      {"fill --shape 3x4 --value 1", "3x4"},
      {"fill --shape 3 --value one", "one"},
      {"scal X --alpha 1e999", "--alpha"},
      {"mean X --axis k", "--axis"},
      {"--local --address unix:s status", "--address"},
  };
  for (const auto& [line, piece] : cases) EXPECT_TRUE(Failed(Linalg(line), {piece}, 2)) << line;
}

TEST_F(CommandsTest, StatusShowsSessionsAndMemory) {
  EXPECT_THAT(Linalg("status").out, AllOf(HasSubstr("sessions  0"), HasSubstr("device")));
  EXPECT_THAT(
      Linalg("status --json --address " + address()).out,
      AllOf(StartsWith("{"), HasSubstr("\"sessions\":0"), HasSubstr("\"memory_used_bytes\":")));
}

TEST_F(CommandsTest, AnAbsentServerIsNamed) {
  EXPECT_TRUE(Failed(Linalg("--address unix:absent status"), {"unix:absent", "--local"}));
  EXPECT_TRUE(
      Failed(Linalg("--address unix:absent fill --shape 1 --value 1"), {"unix:absent", "--local"}));
}

TEST_F(CommandsTest, LocalUsesAServerOfItsOwn) {
  Write("a.csv", "2\n");
  EXPECT_EQ(Linalg("--local factorize a.csv --method lu --publish private").status, 0);
  EXPECT_TRUE(Failed(Linalg("solve @private a.csv"), {"private"}));
  EXPECT_THAT(Linalg("--local status").out, HasSubstr("sessions  0"));
}

TEST_F(CommandsTest, FillPrintsRowsThatRoundTrip) {
  EXPECT_EQ(Linalg("fill --shape 2,3 --value 0.1").out, "0.1 0.1 0.1\n0.1 0.1 0.1\n");
  EXPECT_EQ(Linalg("fill --shape 2 --value -0").out, "-0\n-0\n");
  EXPECT_EQ(Linalg("fill --shape 1 --value -inf --dtype f16").out, "-inf\n");
  EXPECT_EQ(Linalg("fill --shape 1 --value 18446744073709551615 --dtype u64").out,
            "18446744073709551615\n");
}

TEST_F(CommandsTest, FillRefusesWhatDoesNotFit) {
  EXPECT_TRUE(Failed(Linalg("fill --shape 1 --value 1e7 --dtype f16"), {"f16"}));
  EXPECT_TRUE(Failed(Linalg("fill --shape 4294967296,4294967296 --value 1"), {"4294967296"}));
}

TEST_F(CommandsTest, ScalFollowsIeeeAndKeepsTheDType) {
  Save("x.npy", MakeArray(DType::kF32, {3}, {NAN, INFINITY, -2}));
  EXPECT_EQ(Linalg("scal x.npy --alpha 0").out, "nan\nnan\n-0\n");
  EXPECT_EQ(Linalg("scal x.npy --alpha -2 -o x.npy").out, "");
  EXPECT_TRUE(SameValues(Load("x.npy"), MakeArray(DType::kF32, {3}, {NAN, -INFINITY, 4})));
}

TEST_F(CommandsTest, MeanTakesAnAxisAndIntegers) {
  Save("x.npy", MakeArray(DType::kI32, {2, 2}, {1, 2, 3, 5}));
  EXPECT_EQ(Linalg("mean x.npy").out, "2.75\n");
  EXPECT_EQ(Linalg("mean x.npy --axis 0").out, "2\n3.5\n");
  EXPECT_EQ(Linalg("mean x.npy --axis -1").out, "1.5\n4\n");
  EXPECT_TRUE(Failed(Linalg("mean x.npy --axis 2"), {"axis"}));
}

TEST_F(CommandsTest, ComplexInputKeepsItsImaginaryPartOrIsRefused) {
  Write("a.mtx", "%%MatrixMarket matrix array complex hermitian\n2 2\n2 0\n1 -1\n4 0\n");
  EXPECT_EQ(Linalg("scal a.mtx --alpha 2 -o a.npy").status, 0);
  EXPECT_EQ(Load("a.npy").dtype(), DType::kC128);
  EXPECT_EQ(Linalg("scal a.npy --alpha 1").out, "4+0j 2+2j\n2-2j 8+0j\n");
  EXPECT_EQ(Linalg("mean a.npy --axis 0").out, "3-1j\n5+1j\n");
  EXPECT_EQ(Linalg("fill --shape 2 --value 3 --dtype c64 -o b.npy").status, 0);
  Write("real.csv", "1,0\n0,1\n");
  EXPECT_EQ(Linalg("svd real.csv --publish real").status, 0);
  EXPECT_TRUE(Failed(Linalg("solve @real b.npy"), {"b.npy: holds complex numbers"}));
  EXPECT_TRUE(Failed(Linalg("scal a.npy --alpha 1 | linalg mean -"), {"complex"}));
}

TEST_F(CommandsTest, BooleansAreWrittenAsSuchAndCountAsZeroAndOne) {
  EXPECT_EQ(Linalg("fill --shape 2 --value 1 --dtype bool").out, "1\n1\n");
  EXPECT_EQ(Linalg("fill --shape 1,1 --value 1 --dtype bool -o x.npy").status, 0);
  EXPECT_EQ(Load("x.npy").dtype(), DType::kBool);
  EXPECT_EQ(Linalg("scal x.npy --alpha 2.5").out, "2.5\n");
  EXPECT_EQ(Linalg("mean x.npy").out, "1\n");
  EXPECT_EQ(Linalg("solve x.npy x.npy").out, "1\n");
}

TEST_F(CommandsTest, ReadsStandardInputAndKeepsNotesOffStandardOutput) {
  EXPECT_EQ(Linalg("fill --shape 2,2 --value 3 | linalg mean -").out, "3\n");
  Write("x.csv", "a;b\n1.250;3\n");
  const Finished run = Linalg("scal /dev/stdin --alpha 2 --decimal point < x.csv");
  EXPECT_EQ(run.out, "2.5 6\n");
  EXPECT_THAT(run.err, HasSubstr("line 1: skipped a header"));
}

TEST_F(CommandsTest, RefusesInputAboveTheLimit) {
  Save("x.npy", GaussianArray(DType::kF64, {129}, 1));
  EXPECT_TRUE(Failed(Linalg("--max-input 1KiB mean x.npy"), {"x.npy", "1032", "1024"}));
}

TEST_F(CommandsTest, AFullDiskIsAFailure) {
  EXPECT_TRUE(Failed(Linalg("fill --shape 3 --value 1 > /dev/full"), {"No space"}));
}

TEST_F(CommandsTest, ProgressShowsOnlyOnATerminal) {
  EXPECT_EQ(Linalg("fill --shape 9000000 --value 1 -o x.npy").err, "");
  const Finished run = LinalgOnTerminal("mean x.npy");
  EXPECT_EQ(run.out, "1\n");
  EXPECT_THAT(run.err, HasSubstr("of 68.7 MiB"));
}

TEST_F(CommandsTest, FactorizeWritesEveryPart) {
  const HostArray a = GaussianArray(DType::kF32, {3, 5, 5}, 1);
  Save("a.npy", a);
  EXPECT_EQ(Linalg("factorize a.npy --method lu -o new/f").out, "");
  EXPECT_LT(LuRatio(a, Load("new/f/L.npy"), Load("new/f/U.npy"), Load("new/f/P.npy")), kRatioLimit);
  EXPECT_EQ(Linalg("factorize a.npy --method qr -o .").status, 0);
  EXPECT_LT(QrRatio(a, Load("Q.npy"), Load("R.npy")), kRatioLimit);
}

TEST_F(CommandsTest, EighWritesValuesAndVectors) {
  Write("a.csv", "10,2,2\n2,13,4\n2,4,13\n");
  EXPECT_EQ(Linalg("eigh a.csv -o f").status, 0);
  EXPECT_TRUE(SameValues(Load("f/W.npy"), MakeArray(DType::kF64, {3}, {9, 9, 18}), 2e-15));
  EXPECT_LT(EighRatio(Load("a.csv"), Load("f/W.npy"), Load("f/V.npy")), kRatioLimit);
  Write("a.csv", "3\n");
  EXPECT_EQ(Linalg("eigh a.csv").out, "3\n\n1\n");
}

TEST_F(CommandsTest, EighNeedsSymmetryUpToRounding) {
  Write("a.csv", "0,0.3\n0.30000000000000004,0\n");
  EXPECT_EQ(Linalg("eigh a.csv").status, 0);
  Write("a.csv", "4,3\n2,5\n");
  EXPECT_TRUE(Failed(Linalg("eigh a.csv"), {"not symmetric, which eigh needs", "svd"}));
  Write("a.csv", "nan,2\n2,1\n");
  EXPECT_TRUE(Failed(Linalg("eigh a.csv"), {"a.csv", "not finite"}));
}

TEST_F(CommandsTest, SvdTakesAnyShape) {
  for (const Shape& shape : {Shape{7, 3}, Shape{3, 7}, Shape{2, 4, 4}}) {
    const HostArray a = GaussianArray(DType::kF32, shape, 1);
    Save("a.npy", a);
    EXPECT_EQ(Linalg("svd a.npy -o f").status, 0);
    EXPECT_LT(SvdRatio(a, Load("f/U.npy"), Load("f/S.npy"), Load("f/VH.npy")), kRatioLimit);
  }
  Write("a.csv", "inf,2,1\n2,1,3\n1,1,4\n");
  EXPECT_TRUE(Failed(Linalg("svd a.csv"), {"a.csv", "not finite"}));
}

TEST_F(CommandsTest, FactorizePrintsThePartsWithoutAFolder) {
  Write("a.csv", "0,2\n4,0\n");
  EXPECT_EQ(Linalg("factorize a.csv --method lu").out, "1 0\n0 1\n\n4 0\n0 2\n\n1\n0\n");
}

TEST_F(CommandsTest, CholeskyTakesASymmetricMatrixOrItsLowerTriangle) {
  for (const char* matrix : {"4,2\n2,5\n", "4,0\n2,5\n", "4,nan\n2,5\n"}) {
    Write("a.csv", matrix);
    EXPECT_EQ(Linalg("factorize a.csv --method cholesky").out, "2 0\n1 2\n") << matrix;
  }
  Write("a.csv", "4,3\n2,5\n");
  EXPECT_TRUE(
      Failed(Linalg("factorize a.csv --method cholesky"), {"not symmetric", "row 2, column 1"}));
}

TEST_F(CommandsTest, AFailedFactorizationIsWrittenOnlyByForce) {
  Save("a.npy", MakeArray(DType::kF64, {2, 2, 2}, {1, 0, 0, 1, 1, 1, 1, 1}));
  EXPECT_TRUE(
      Failed(Linalg("factorize a.npy --method lu -o f"), {"1 of 2", "matrix 2 is singular"}));
  EXPECT_THAT(folder().Names(), testing::Not(testing::Contains("f")));
  EXPECT_EQ(Linalg("factorize a.npy --method lu -o f --force").status, 0);
  EXPECT_TRUE(SameBits(Load("f/info.npy"), MakeArray(DType::kI32, {2}, {0, 2})));
}

TEST_F(CommandsTest, FactorizeRefusesNumbersThatF32CannotHold) {
  Write("a.csv", "1,1e39\n0,1\n");
  EXPECT_TRUE(Failed(Linalg("factorize a.csv --method lu --dtype f32"),
                     {"a.csv", "row 1, column 2", "f32"}));
}

}  // namespace
}  // namespace linalgd::test
