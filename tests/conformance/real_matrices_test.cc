// Matrices from applications, against what LAPACK makes of them.
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "client/io/array_file.h"
#include "tests/conformance/factor_checks.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

// A line of matrices/EXPECTED.tsv. A figure that does not apply is "-".
struct Expected {
  std::string file;
  Shape shape;
  std::string lu_info;
  std::string cholesky_info;
  std::string rcond;
  bool singular = false;
};

void PrintTo(const Expected& expected, std::ostream* out) {
  *out << (expected.file.empty() ? "NoData" : expected.file.substr(0, expected.file.find('.')));
}

std::string Folder() {
  const char* data = std::getenv("LINALGD_TEST_DATA");
  return data == nullptr || *data == '\0' ? "" : std::string(data) + "/matrices/";
}

// Without data there is one empty line, whose test says so.
std::vector<Expected> ReadTable() {
  if (Folder().empty()) return {Expected{}};
  std::vector<Expected> table;
  std::ifstream file(Folder() + "EXPECTED.tsv");
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    const std::vector<std::string> cells = absl::StrSplit(line, '\t');
    table.push_back({cells.at(0),
                     {std::stoll(cells.at(1)), std::stoll(cells.at(2))},
                     cells.at(3),
                     cells.at(4),
                     cells.at(5),
                     cells.at(6).starts_with("refuses: singular")});
  }
  if (table.empty()) table.emplace_back();
  return table;
}

class RealMatrixTest : public ServerTest, public testing::WithParamInterface<Expected> {
 protected:
  // Above this order only the solves are checked, which costs n^2 and not n^3.
  static constexpr int64_t kMaxOrderToMultiply = 1000;

  void CheckRatios(const Factorization& f, const HostArray& a) {
    const int64_t columns = a.shape()[1];
    if (columns <= kMaxOrderToMultiply) {
      EXPECT_LT(FactorRatio(f.method(), a, ExtractParts(f)), kRatioLimit);
    }
    if (Must(f.Info()) != Info{0}) return;
    const HostArray b = Product(a, GaussianArray(a.dtype(), {columns, 2}, 1));
    const HostArray x = Download(f.Solve(Upload(b)));
    EXPECT_LT(a.shape()[0] > columns ? LeastSquaresRatio(a, x, b) : SolveRatio(a, x, b),
              kRatioLimit);
  }

  void CheckSquare(Method method, const HostArray& a, int32_t expected_info) {
    SCOPED_TRACE(Name(method));
    const Factorization f = Must(session().Factorize(Upload(a), method));
    const int32_t info = Must(f.Info())[0];
    if (GetParam().singular && expected_info == 0) {
      // Rounding hid the zero pivot from LAPACK, and need not hide it here.
      EXPECT_GE(info, 0);
    } else {
      ASSERT_EQ(info, expected_info);
    }
    if (method == Method::kCholesky && info != 0) return;
    CheckRatios(f, a);

    const double rcond = Number(f.Rcond());
    if (GetParam().singular) {
      EXPECT_LT(rcond, Epsilon(DType::kF64));
    } else {
      const double quotient = rcond / std::stod(GetParam().rcond);
      EXPECT_TRUE(quotient > 0.25 && quotient < 4) << rcond << " is not " << GetParam().rcond;
    }
  }
};

TEST_P(RealMatrixTest, HasLapacksInfoRatiosAndRcond) {
  const Expected& expected = GetParam();
  if (Folder().empty()) GTEST_SKIP() << "LINALGD_TEST_DATA is not set";
  ASSERT_FALSE(expected.file.empty()) << "cannot read " << Folder() << "EXPECTED.tsv";
  const HostArray a = Cast(Must(io::ReadArrayFile(Folder() + expected.file)), DType::kF64);
  ASSERT_EQ(a.shape(), expected.shape);

  if (expected.lu_info != "-") CheckSquare(Method::kLu, a, std::stoi(expected.lu_info));
  if (expected.cholesky_info != "-") {
    CheckSquare(Method::kCholesky, a, std::stoi(expected.cholesky_info));
  }
  if (a.shape()[1] <= kMaxOrderToMultiply) {
    const Factorization qr = Must(session().Factorize(Upload(a), Method::kQr));
    EXPECT_EQ(Must(qr.Info())[0] != 0, expected.singular);
    CheckRatios(qr, a);
  }
}

INSTANTIATE_TEST_SUITE_P(, RealMatrixTest, testing::ValuesIn(ReadTable()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalgd::test
