#include <gmock/gmock.h>

#include <string>

#include "tests/client/io/reading.h"

namespace linalgd::io {
namespace {

using std::string_literals::operator""s;
using testing::HasSubstr;

std::string Npy(const std::string& descr, const std::string& order, const std::string& shape,
                const std::string& data, char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

TEST(NpyTest, FortranOrderIsNotTransposed) {
  EXPECT_EQ(Outcome(Npy("'|u1'", "True", "(2, 3)", "\1\2\3\4\5\6")), "1 3 5\n2 4 6\n");
  EXPECT_EQ(Outcome(Npy("'|i1'", "True", "(2, 1, 3)", "\1\2\3\4\5\6")), "1 3 5\n\n2 4 6\n");
}

TEST(NpyTest, ReadsEveryVersionAndByteOrder) {
  for (const char version : {1, 2, 3}) {
    EXPECT_EQ(Outcome(Npy("'>f4'", "False", "(1L, 1L)", "\x3f\xc0\0\0"s, version)), "1.5\n");
    EXPECT_EQ(Outcome(Npy("\"<i2\"", "False", "()", "\xfe\xff", version)), "-2\n");
  }
}

TEST(NpyTest, BooleansAreZeroAndOne) {
  EXPECT_EQ(Outcome(Npy("'|b1'", "False", "(2,)", "\1\0"s)), "1\n0\n");
}

TEST(NpyTest, EachPartOfAComplexNumberHasItsOwnByteOrder) {
  EXPECT_EQ(Outcome(Npy("'>c8'", "False", "(1,)", "\x3f\xc0\0\0\xc0\0\0\0"s)), "1.5-2j\n");
  EXPECT_EQ(Outcome(Npy("'<c8'", "False", "(1,)", "\0\0\xc0\x3f\0\0\0\x40"s)), "1.5+2j\n");
}

TEST(NpyTest, RefusalsNameTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {Npy("'<c32'", "False", "()", ""), "dtype \"c32\" is not supported"},
      {Npy("'|O'", "False", "()", ""), "dtype \"O\" is not supported"},
      {Npy("[('a', '<f8')]", "False", "()", ""), "records"},
      {Npy("'<f8'", "0", "()", ""), "fortran_order"},
      {Npy("'<f8'", "False", "(-1,)", ""), "shape"},
      {Npy("'<f8'", "False", "(1,1,1,1,1,1,1,1,1)", ""), "rank 9"},
      {Npy("'<f8'", "False", "(2,)", "123"), "3 of 16 data bytes"},
      {Npy("'|u1'", "False", "(2,)", "123"), "more than the 2 data bytes"},
      {Npy("'<f8'", "False", "(1000000, 1000000)", ""), "the limit is 17179869184"},
      {Npy("'<f8'", "False", "()", "", 4), "version 4"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "header is too large"},
      {"\x93NUMPY\1", "header ends early"},
  };
  for (const auto& [file, cause] : cases) EXPECT_THAT(Outcome(file), HasSubstr(cause));
}

TEST(NpyTest, WritesTheHeaderAsNumPyDoes) {
  const HostArray array = HostArray::FromValues<int16_t>({1}, {258}).value();
  EXPECT_EQ(WriteArrayBytes("x.npy", array).value(),
            "\x93NUMPY\1\0\x76\0{'descr': '<i2', 'fortran_order': False, 'shape': (1,), }"s +
                std::string(60, ' ') + "\n\2\1");
}

}  // namespace
}  // namespace linalgd::io
