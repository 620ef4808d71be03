#include <gmock/gmock.h>

#include <string>

#include "tests/client/io/reading.h"

namespace linalgd::io {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string Matrix(const std::string& rest) { return Outcome("%%MatrixMarket matrix " + rest); }

TEST(MatrixMarketTest, ArraysRunDownTheColumns) {
  EXPECT_EQ(Matrix("array real general\n2 3\n1\n2\n3\n4\n5\n6D0\n"), "1 3 5\n2 4 6\n");
  EXPECT_EQ(Matrix("array integer symmetric\n2 2\n1\n2\n3\n"), "1 2\n2 3\n");
}

TEST(MatrixMarketTest, ASkewSymmetricArrayStoresNoDiagonal) {
  EXPECT_EQ(Matrix("array real skew-symmetric\n3 3\n1\n0\n3\n"), "0 -1 0\n1 0 -3\n0 3 0\n");
  EXPECT_EQ(Matrix("array real skew-symmetric\n1 1\n"), "0\n");
}

TEST(MatrixMarketTest, SumsDuplicatesAndMirrorsEitherTriangle) {
  EXPECT_EQ(Matrix("coordinate real symmetric\n2 2 3\n1 2 1\n1 2 .5\n2 2 7\n"), "0 1.5\n1.5 7\n");
  EXPECT_EQ(Matrix("coordinate pattern skew-symmetric\n2 2 1\n2 1\n"), "0 -1\n1 0\n");
}

TEST(MatrixMarketTest, MirrorsComplexNumbersAsTheBannerSays) {
  const std::string entries = "\n2 2 2\n2 1 1 2\n2 1 0 1\n";
  EXPECT_EQ(Matrix("coordinate complex general" + entries), "0+0j 0+0j\n1+3j 0+0j\n");
  EXPECT_EQ(Matrix("coordinate complex symmetric" + entries), "0+0j 1+3j\n1+3j 0+0j\n");
  EXPECT_EQ(Matrix("coordinate complex hermitian" + entries), "0+0j 1-3j\n1+3j 0+0j\n");
  EXPECT_EQ(Matrix("coordinate complex skew-symmetric" + entries), "0+0j -1-3j\n1+3j 0+0j\n");
  EXPECT_EQ(Matrix("coordinate complex hermitian\n2 2 1\n1 2 0 1\n"), "0+0j 0+1j\n0-1j 0+0j\n");
}

TEST(MatrixMarketTest, WritesComplexAndHermitianArraysAsItReadsThem) {
  for (const std::string rest :
       {"general\n2 2\n2 0\n0 -1\n0 -1\n3 0\n", "general\n1 2\n-0 inf\n0.1 -0\n",
        "hermitian\n2 2\n2 0\n0 -1\n3 0\n"}) {
    const std::string file = "%%MatrixMarket matrix array complex " + rest;
    EXPECT_EQ(WriteArrayBytes("x.mtx", ReadArrayBytes(file, "f").value()).value(), file);
  }
}

TEST(MatrixMarketTest, SaysThatItSkipsTheValuesOfAPattern) {
  std::string notes;
  EXPECT_EQ(Outcome("%%MatrixMarket matrix coordinate pattern general\n1 2 1\n1 2 7\n",
                    {.on_note = [&](const std::string& note) { notes += note; }}),
            "0 1\n");
  EXPECT_THAT(notes, HasSubstr("skipped the values"));
}

TEST(MatrixMarketTest, ReadsSloppyHeaders) {
  EXPECT_EQ(
      Outcome("\ufeff\r\n   %matrixmarket MATRIX Array Real General\r\n %c\r\n\r\n 1 1\r\n 5"),
      "5\n");
}

TEST(MatrixMarketTest, IsNeverReadAsATable) {
  EXPECT_THAT(Outcome("Title\n%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 5\n"),
              StartsWith("f: line 1: \"Title\" stands before"));
}

TEST(MatrixMarketTest, RefusalsNameTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"array complex general\n1 1\n1\n", "line 3: the entry has no imaginary part"},
      {"coordinate real general\n1 1 1\n1 1 2 3\n", "line 3: the entry has 4 fields"},
      {"array complex hermitian\n1 1\n1 2\n", "line 3: a Hermitian matrix has a real diagonal"},
      {"coordinate complex hermitian\n2 2 2\n2 1 0 1\n1 2 0 -1\n", "line 4: both (1, 2)"},
      {"array real\n1 1\n1\n", "line 1: the banner needs"},
      {"array real odd\n1 1\n1\n", "line 1: unknown symmetry \"odd\""},
      {"array pattern general\n1 1\n", "line 1: a pattern needs"},
      {"array real general\n", "no line gives the size"},
      {"array real general\n-1 1\n", "line 2: \"-1\" is not a whole number"},
      {"array real symmetric\n2 3\n", "line 2: a symmetric matrix must be square"},
      {"array real general\n2 2\n1 2\n3 4\n", "line 3: the entry has 2 fields"},
      {"array real general\n2 2\n1\n", "1 of 4 entries"},
      {"array real general\n1 1\n1\n2\n", "line 4: more entries than declared"},
      {"array integer general\n1 1\n1.5\n", "line 3: \"1.5\" is not an integer"},
      {"coordinate real general\n2 2\n", "line 2: the size line needs"},
      {"coordinate real general\n2 2 1\n0 1 1\n", "line 3: row 0 of 2"},
      {"coordinate real general\n2 2 1\n1 3 1\n", "line 3: column 3 of 2"},
      {"coordinate real general\n2 2 1\n1 1\n", "line 3: the entry has no value"},
      {"coordinate real general\n1 1 2\n1 1 1e308\n1 1 1e308\n", "line 4: the sum"},
      {"coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "line 3: a skew-symmetric"},
      {"coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n", "line 4: both (1, 2) and (2, 1)"},
      {"coordinate real general\n1000000 1000000 0\n", "line 2: too large"},
      {"array real general\n4294967296 4294967296\n", "line 2: too large"},
      {"array real general\n99999999999999999999 1\n", "is too large"},
  };
  for (const auto& [rest, cause] : cases) EXPECT_THAT(Matrix(rest), HasSubstr(cause)) << rest;
}

}  // namespace
}  // namespace linalgd::io
