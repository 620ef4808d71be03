// The files under LINALGD_TEST_DATA, against what their EXPECTED.tsv says.

#include <gmock/gmock.h>

#include <numeric>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/io/array_file.h"
#include "tests/client/cli/linalg_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

using OutsideFilesTest = LinalgTest;

constexpr const char* kNoData = "LINALGD_TEST_DATA does not name the folder of outside test files";

// "refused: no value, line 5 (a remark)" gives "no value" and "line 5".
std::vector<std::string> Causes(const std::string& expected) {
  const std::string causes = expected.substr(expected.find(": ") + 2);
  return absl::StrSplit(causes.substr(0, causes.find(" (")), ", ");
}

TEST_F(OutsideFilesTest, EveryFormatIsReadOrRefusedAsExpected) {
  const auto rows = ExpectedRows("formats");
  if (rows.empty()) GTEST_SKIP() << kNoData;
  for (const std::vector<std::string>& row : rows) {
    const std::string& path = row[0];
    const std::string& expected = row[1];
    SCOPED_TRACE(path);
    const Finished run = Linalg("scal '" + path + "' --alpha 1");
    if (expected == "refused: complex") {
      // Only a program that needs real numbers refuses these.
      EXPECT_THAT(run.out, testing::EndsWith("j\n")) << run.err;
      EXPECT_THAT(Linalg("mean '" + path + "'").out, testing::EndsWith("j\n"));
    } else if (expected.starts_with("refused")) {
      EXPECT_TRUE(Failed(run, {path}));
      EXPECT_TRUE(Failed({run.status, run.out, absl::StrReplaceAll(run.err, {{path, ""}})},
                         Causes(expected)));
    } else {
      EXPECT_EQ(run.status, 0) << run.err;
      EXPECT_EQ(run.out, absl::StrReplaceAll(expected, {{"; ", "\n"}}) + "\n");
    }
  }
}

TEST_F(OutsideFilesTest, EveryMatrixIsSolvedOrRefusedAsExpected) {
  const auto rows = ExpectedRows("matrices");
  if (rows.empty()) GTEST_SKIP() << kNoData;
  for (const std::vector<std::string>& row : rows) {
    SCOPED_TRACE(row[0]);
    const HostArray a = Must(io::ReadArrayFile(row[0]));
    const int64_t m = a.shape()[0];
    const int64_t n = a.shape()[1];
    // Ones, random numbers, and the row sums, whose solution is ones.
    HostArray b = GaussianArray(DType::kF64, {m, 3}, 1);
    const absl::Span<double> sides = b.values<double>();
    for (int64_t i = 0; i < m; ++i) {
      const absl::Span<const double> elements = a.values<double>().subspan(i * n, n);
      sides[3 * i] = 1;
      sides[3 * i + 2] = std::accumulate(elements.begin(), elements.end(), 0.0);
    }
    Save("b.npy", b);

    const Finished run = Linalg("solve '" + row[0] + "' b.npy -o x.npy");
    if (row.back().starts_with("refuses")) {
      EXPECT_TRUE(Failed(run, {"singular"}));
      continue;
    }
    EXPECT_EQ(run.status, 0) << run.err;
    if (run.status != 0) continue;
    const std::string& cholesky_info = row[4];
    EXPECT_THAT(run.err, testing::HasSubstr(m > n                  ? "by qr"
                                            : cholesky_info == "0" ? "by cholesky"
                                                                   : "by lu"));
    EXPECT_LT((m > n ? LeastSquaresRatio : SolveRatio)(a, Load("x.npy"), b), kRatioLimit)
        << run.err;
  }
}

TEST_F(OutsideFilesTest, CertifiedRegressionsKeepTheirDigitsAndPromiseNoMore) {
  const auto rows = ExpectedRows("strd");
  if (rows.empty()) GTEST_SKIP() << kNoData;
  for (const std::vector<std::string>& row : rows) {
    const std::string& set = row[0];
    SCOPED_TRACE(set);
    const Finished run = Linalg(absl::StrCat("solve '", set, ".A.csv' '", set, ".b.csv' -o x.npy"));
    ASSERT_EQ(run.status, 0) << run.err;
    const HostArray certified = Must(io::ReadArrayFile(set + ".certified.csv"));
    const double digits = CorrectDigits(Load("x.npy"), Item(Transposed(certified), 0).ToDoubles());
    EXPECT_GE(digits, std::stod(row[1]) - 1);
    EXPECT_LE(PromisedDigits(run), digits + 1);
  }
}

}  // namespace
}  // namespace linalgd::test
