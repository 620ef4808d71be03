#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tests/client/io/reading.h"

namespace linalgd::io {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using Cases = std::vector<std::pair<std::string, std::string>>;

void ExpectAllRead(const std::vector<std::string>& files) {
  for (const std::string& file : files) EXPECT_EQ(Outcome(file), "1.5 -2\n30 4\n") << file;
}

void ExpectOutcomesStart(const Cases& cases) {
  for (const auto& [file, start] : cases) EXPECT_THAT(Outcome(file), StartsWith(start)) << file;
}

std::string Utf16(const std::string& ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST(TableTest, ReadsEverySeparator) {
  ExpectAllRead({"1.5,-2\n30,4\n", "1.5, -2\n30, 4", "1.5;-2\n30;4\n", "1.5\t-2\n30\t4\n",
                 "  1.5   -2 \n 30 \t  4\n", "1.5,-2,\n30,4,\n", "sep=|\n1.5|-2\n30|4\n",
                 "\"1.5\",\"-2\"\n\"30\",\"4\"\n"});
}

TEST(TableTest, ReadsDecimalCommas) {
  ExpectAllRead({"1,5;-2\n30;4\n", "1,5\t-2\n30\t4\n", "1,5 -2\n30 4\n", "\"1,5\",-2\n30,4\n",
                 "1,500;-2,000\n3,0E+01;4\n"});
}

TEST(TableTest, ReadsEveryEncodingAndLineEnd) {
  const std::string text = "1.5\t-2\r\n30\t4\r\n";
  ExpectAllRead({text, "1.5,-2\r30,4\r", "\ufeff" + text, "\xff\xfe" + Utf16(text, false),
                 "\xfe\xff" + Utf16(text, true), Utf16(text, false), Utf16(text, true),
                 "Gr\xf6\xdf\tB\n" + text});
}

TEST(TableTest, ASurrogateIsHarmlessInAHeaderAndRefusedInANumber) {
  for (const bool big : {false, true}) {
    const std::string high = big ? "\xd8\x3d" : "\x3d\xd8";
    const std::string low = big ? "\xde\x01" : "\x01\xde";
    for (const std::string& odd : {high + low, high, low, low + high}) {
      ExpectAllRead({Utf16("x", big) + odd + Utf16(",y\n1.5,-2\n30,4\n", big)});
      ExpectOutcomesStart(
          {{Utf16("1,2\n3,4", big) + odd + Utf16("5\n", big), "f: line 2, column 2: \"4?"}});
    }
  }
}

TEST(TableTest, RefusesUtf16OfOddLength) {
  ExpectOutcomesStart({{Utf16("1,2\n", false) + "3", "f: truncated: UTF-16"}});
}

TEST(TableTest, ReadsUtf16ThatOutgrowsTheBufferWhenDecoded) {
  std::string comment = Utf16("#", false);
  // A euro sign, which takes three bytes in UTF-8, and a lone surrogate.
  for (int i = 0; i < 100'000; ++i) comment += i % 7 == 0 ? "\x3d\xd8" : "\xac\x20";
  EXPECT_EQ(Outcome(comment + Utf16("\n1,2.5\n", false)), "1 2.5\n");
}

TEST(TableTest, ReadsEverySpellingOfANumber) {
  ExpectAllRead({"0.15D+01 -2d0\n+30 4.\n", "1.5e0,\u22122\n.3E2,+4\n"});
  EXPECT_EQ(Outcome("0.1-100 nan -Infinity -0 1e-400"), "1e-101 nan -inf -0 0\n");
}

TEST(TableTest, SkipsTitlesHeadersCommentsAndBlankRows) {
  ExpectAllRead({"x,y\n1.5,-2\n30,4\n", "Load case 7\n\nx1 x2\n1.5 -2\n\n30 4\n\n",
                 "Exported,2024-03-01\nRows,2\n,\nx,y,\n1.5,-2\n30,4\n,\n",
                 "x,y\n,kg\n1.5,-2\n30,4\n", "Title\n\"\"\nx,y\n1.5,-2\n30,4\n",
                 "# a\n% b\n1.5 -2 # c\n30 4\n", "\"a\nb\",\"c \"\"d\"\"\"\n1.5,-2\n30,4\n",
                 "Report, May; file\n1.5\t-2\n30\t4\n"});
}

TEST(TableTest, SkipsAnIndexColumn) {
  ExpectAllRead(
      {",0,1\n0,1.5,-2\n1,30,4\n", ",x,y\n7,1.5,-2\n3,30,4\n", "\t0\t1\n0\t1.5\t-2\n1\t30\t4\n",
       "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",30,4\n", "\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 30 4\n",
       "V1 V2\n1 1.5 -2\n2 30 4\n", "name,x,y\nfirst one,1.5,-2\nb,30,4\n", "a,1.5,-2\nb,30,4\n",
       "day,x,y\n2024-03-01,1.5,-2\n2024-03-02,30,4\n", ",2023,2024\na,1.5,-2\nb,30,4\n"});
}

TEST(TableTest, KeepsAFirstColumnThatHasAName) {
  EXPECT_EQ(Outcome("id,x\n0,5\n1,6\n"), "0 5\n1 6\n");
  EXPECT_EQ(Outcome("My matrix\n1 2 3\n4 5 6\n"), "1 2 3\n4 5 6\n");
}

TEST(TableTest, SaysWhatItSkipped) {
  std::vector<std::string> notes;
  const ReadOptions options{.on_note = [&](const std::string& note) { notes.push_back(note); }};
  EXPECT_EQ(Outcome("# c\nLoads\n\n,x,y\n0,1,2\n", options), "1 2\n");
  EXPECT_THAT(notes,
              ElementsAre("f: line 2: skipped a title that starts with \"Loads\"",
                          "f: line 4: skipped a header", "f: skipped the first column, an index",
                          "f: skipped 1 comment line", "f: skipped 1 blank row"));
}

TEST(TableTest, RefusesRaggedRowsAndEmptyCells) {
  ExpectOutcomesStart({{"1,2,3\n4,5\n", "f: line 2: 2 values where 3 were expected"},
                       {"1 2\r\n\r\n4 5 6\r\n", "f: line 3: 3 values where 2 were expected"},
                       {"1,2\n3\n", "f: line 2: 1 value where 2 were expected"},
                       {"1,2,3\n4,,6\n", "f: line 2, column 2: empty cell"},
                       {"1\t\t3\n4\t\t6\n", "f: line 1, column 2: empty cell"},
                       {"1,2,3\n4,5,\n", "f: line 2, column 3: empty cell"},
                       {"1,2,\n4,5,6\n", "f: line 1, column 3: empty cell"},
                       {"a,b,c\n1,2,\n4,5,\n", "f: line 2, column 3: empty cell"},
                       {",1\n1,0\n", "f: line 1, column 1: empty cell"},
                       {"a,b\n,0\n0,3\n", "f: line 2, column 1: empty cell"},
                       {",1\n2,3\n", "f: line 1, column 1: empty cell"},
                       {"1\n\"\"\n3\n", "f: line 2, column 1: empty cell"}});
}

TEST(TableTest, NeverTakesADamagedRowForAHeaderOrALabel) {
  ExpectOutcomesStart({{"1,2,O.5\n4,5,6\n", "f: line 1, column 3: \"O.5\" is not a number"},
                       {"O.5\n1\n2\n", "f: line 1, column 1: \"O.5\" is not a number"},
                       {"x,2,3\n4,5,6\n", "f: line 1, column 1: \"x\" is not a number"},
                       {"y\nabout 1.5\n2\n", "f: line 2, column 1: \"about\" is not a number"},
                       {"x,2,3\n", "f: line 1, column 1: \"x\" is not a number"},
                       {"NA,NA\n1,2\n", "f: line 1, column 1: \"NA\" is not a number"},
                       {"#DIV/0!,2\n3,4\n", "f: line 1, column 1: \"#DIV/0!\" is not a number"},
                       {"a,b\n5%,2\n7%,4\n", "f: line 2, column 1: \"5%\" is not a number"},
                       {"1,2\n3,4\nTotal,6\n", "f: line 3, column 1: \"Total\" is not a number"},
                       {"\"1\"2,3\n", "f: line 1, column 1"},
                       {"1,2\n\"3,4\n", "f: line 2: a quote is never closed"}});
}

TEST(TableTest, NamesWhyACellIsNoNumber) {
  EXPECT_THAT(Outcome("(1+2j) (3+0j)\n"), HasSubstr("complex"));
  EXPECT_THAT(Outcome("1,1e999\n"), HasSubstr("that f64 can hold"));
  EXPECT_THAT(Outcome("1.234,5;2\n"), HasSubstr("thousands"));
  EXPECT_THAT(Outcome("1 250\t3\n2 500\t4\n"), HasSubstr("thousands"));
  EXPECT_THAT(Outcome("x,y\n"), HasSubstr("no numbers"));
  EXPECT_THAT(Outcome(""), HasSubstr("empty"));
}

TEST(TableTest, RefusesWhatCanBeReadBothWays) {
  ExpectOutcomesStart({{"1,250\t3\n", "f: line 1: \"1,250\" is ambiguous"},
                       {"1;2\n1.250;3\n", "f: line 2: \"1.250\" is ambiguous"},
                       {"1.5;2\n2,5;3\n", "f: line 2: \"2,5\" has a comma, but \"1.5\" on line 1"},
                       {"1,5\n2,05\n", "f: line 2: ambiguous"},
                       {"a,1\nb,2\nTotal,3\n", "f: line 3: ambiguous: if this row sums up"},
                       {",x\n0,1\n1,2\nAll,3\n", "f: line 4: ambiguous: if this row sums up"},
                       {"a b\n1 5 6\n2 7 8\n", "f: line 1: ambiguous"},
                       {"0,1,2\n4.0,1.5,0.25\n", "f: line 1: 0, 1, 2 above rows of fractions"}});
}

TEST(TableTest, RefusesNumbersThatLookLikeTheNamesOfColumns) {
  for (const std::string header_and_rows :
       {"0,1\n2.0,1.0\n", "0\n4.0\n7.5\n", "0;1\n2,5;1,0\n", "0 1\n2.0 1.5\n", "0,1\n7,1.0\n",
        "0,1\n.5,.25\n1.5,2.5\n", "0,1,2\n7,1,5\n2,2,8\n9,0,4\n", "2019,2020\n1.5,2.5\n",
        "2020 2010 2000\n5 7 9\n", "land,2019,2020\na,1.5,2\nb,3,4\n", "2019\n.1\n.2\n.3\n",
        "400,410,425\n.1,.2,.3\n.4,.5,.6\n.7,.8,.9\n"}) {
    SCOPED_TRACE(header_and_rows);
    EXPECT_THAT(Outcome(header_and_rows), HasSubstr("pass --header 1;"));
    EXPECT_THAT(Outcome("# Loads\n\n" + header_and_rows), HasSubstr("pass --header 3;"));
    const auto rows = [&](int64_t header) {
      return ReadArrayBytes(header_and_rows, "f", {.header_rows = header}).value().shape()[0];
    };
    EXPECT_EQ(rows(0), std::ranges::count(header_and_rows, '\n'));
    EXPECT_EQ(rows(1), rows(0) - 1);
  }
  EXPECT_THAT(Outcome("Sales\n2019,2020\n1.5,2.5\n"), HasSubstr("pass --header 2;"));
}

TEST(TableTest, ReadsFirstRowsThatOnlyResembleSuchNames) {
  for (const std::string file :
       {"0,1\n1,0\n", "0,1\n0.5,0.5\n", "0,1,2\n3,4,5\n", "0,1,2\n1,0,3\n4,-3,8\n", "0\n0.5\n1\n",
        "1,2,3\n4.5,5.5,6.5\n", "1950,1957\n1961,1963\n", "2019,1.5\n2020,2.5\n"}) {
    EXPECT_EQ(Outcome(file), absl::StrReplaceAll(file, {{",", " "}}));
  }
  std::string notes;
  Outcome("0,1\n7,1\n1,3\n", {.on_note = [&](const std::string& note) { notes += note; }});
  EXPECT_THAT(notes, HasSubstr("read 0, 1 as data; if it is a header, pass --header 1"));
}

TEST(TableTest, TheHeaderOptionCountsEveryLine) {
  const std::string rows = "1.5,-2\n30,4\n";
  for (const auto& [head, count] : std::vector<std::pair<std::string, int>>{
           {"", 0}, {"5,6\n", 1}, {"# x,y\n", 1}, {"Run 7\n\n1%,2%\n", 3}, {"sep=,\n", 0}}) {
    EXPECT_EQ(Outcome(head + rows, {.header_rows = count}), "1.5 -2\n30 4\n") << head;
  }
  EXPECT_EQ(Outcome(",5,6\n7,1.5,-2\n8,30,4\n", {.header_rows = 1}), "1.5 -2\n30 4\n");
  EXPECT_THAT(Outcome("x,y\n" + rows, {.header_rows = 0}), HasSubstr("pass --header 1"));
  EXPECT_THAT(Outcome("# c\n2019,2020\n" + rows, {.header_rows = 1}), HasSubstr("pass --header 2"));
  EXPECT_THAT(Outcome(rows, {.header_rows = 2}), HasSubstr("no numbers are left by --header 2"));
}

TEST(TableTest, TrueAndFalseAreOneAndZero) {
  for (const char* file : {"TRUE,5\nFALSE,6\n", "ok,x\nTrue,5\nFalse,6\n", "WAHR;5\nFALSCH;6\n",
                           "a,true,5\nb,false,6\n", "true,predicted\n1,5\n0,6\n"}) {
    EXPECT_EQ(Outcome(file), "1 5\n0 6\n") << file;
  }
  EXPECT_EQ(Outcome("a,b\nTRUE,FALSE\nFALSE,FALSE\n"), "1 0\n0 0\n");
  EXPECT_EQ(Outcome("TRUE\nFALSE\n"), "1\n0\n");
  ExpectOutcomesStart({{"ok,x\nyes,5\nNo,6\n", "f: line 2, column 1: a column of yes and no"},
                       {"T 5\nF 6\n", "f: line 1, column 1: a column of T and F"}});
}

TEST(TableTest, EscapesTheTextOfAFileInNotesAndRefusals) {
  std::string notes;
  Outcome("Gr\xf6\xdf\x1b[2J,b\n1,2\n",
          {.on_note = [&](const std::string& note) { notes += note; }});
  EXPECT_THAT(notes, HasSubstr(R"("Gr\xf6\xdf\x1b[2J")"));
  EXPECT_THAT(Outcome("1,2\n3,\x9b\xff\n"), HasSubstr(R"("\x9b\xff")"));
}

TEST(TableTest, TheDecimalOptionSettlesAmbiguity) {
  EXPECT_EQ(Outcome("1,250\t3\n", {.decimal = DecimalMark::kComma}), "1.25 3\n");
  EXPECT_EQ(Outcome("1.250;3\n", {.decimal = DecimalMark::kPoint}), "1.25 3\n");
  EXPECT_EQ(Outcome("1,5\n2\n", {.decimal = DecimalMark::kComma}), "1.5\n2\n");
  EXPECT_EQ(Outcome("1,5\n2,5\n"), "1 5\n2 5\n");
}

TEST(TableTest, ReadsRowsLongerThanAnyBuffer) {
  const std::string names = absl::StrJoin(std::vector<std::string>(300'000, "a b"), ";");
  const std::string row = absl::StrJoin(std::vector<std::string>(300'000, "-0,25"), ";");
  const HostArray array = ReadArrayBytes(names + "\n" + row + "\n" + row, "f").value();
  EXPECT_EQ(array.shape(), (Shape{2, 300'000}));
  EXPECT_THAT(array.values<double>(), testing::Each(-0.25));
}

TEST(TableTest, StopsAtTheLimit) {
  EXPECT_THAT(Outcome("1,2\n3,4\n5,6\n", {.max_bytes = 32}), StartsWith("f: line 3: too large"));
}

}  // namespace
}  // namespace linalgd::io
