#include "client/io/table/table_head.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "client/io/number.h"

namespace linalgd::io {
namespace {

constexpr size_t kMaxHeadRows = 100;

// Whether the cells after the first are start, start + 1, and so on.
bool RestCountsFrom(const Row& row, double start) {
  return row.rest_status.ok() && std::all_of(row.rest.begin(), row.rest.end(),
                                             [&](double value) { return value == start++; });
}

// Reads up to the second row that has a value in its first cell and no words. With labels in the
// first column there is no such row.
absl::StatusOr<std::deque<Row>> ReadFirstRows(RowReader& reader) {
  std::deque<Row> rows;
  for (int wordless = 0; wordless < 2 && rows.size() < kMaxHeadRows;) {
    Row row;
    LINALGD_ASSIGN_OR_RETURN(const bool found, reader.Read(row));
    if (!found) break;
    wordless += row.words == 0 && !row.first.text.empty();
    // A lone "" with a header still to come is a blank row, not a missing value.
    if (row.numerals == 0 && row.words > 0 && !rows.empty() && rows.back().words == 0 &&
        rows.back().numerals == 0 && wordless == 0) {
      rows.pop_back();
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

// In a header such as "true,predicted", above data without booleans, those words are names.
void TakeBooleansAsNames(std::deque<Row>& rows) {
  if (rows.back().booleans > 0 || rows.back().numerals == 0) return;
  for (Row& row : rows) {
    if (row.numerals > row.booleans) return;
    row.words += std::exchange(row.booleans, 0);
    row.numerals = 0;
    if (row.first_value) row.first_is_word = true;
    row.first_value.reset();
  }
}

// The row that shows best what the data looks like, if any has a number.
const Row* TypicalRow(const std::deque<Row>& rows) {
  const Row* labelled = nullptr;
  const Row* damaged = nullptr;
  for (const Row& row : rows) {
    if (row.words == 0 && !row.first.text.empty()) return &row;
    if (row.numerals > 0 && row.words == 1 && row.first_is_word) labelled = &row;
    if (row.numerals > 0) damaged = &row;
  }
  return labelled ? labelled : damaged;
}

// Whether `row`, with no data above it, is a title or a header. `named` says that the columns have
// their names already.
bool IsAboveData(const Row& row, const Row& typical, bool named) {
  if (row.numerals == 0) return row.words > 0;
  // Above a single column, "about 4" may as well be its first value.
  if (row.width != typical.width) return row.words >= row.numerals + (typical.width == 1);
  if (row.first.text.empty()) {
    // pandas names columns and rows 0, 1, 2 by default, and R names them from 1, in quotes.
    // Two cells without them are as likely data whose first cell is empty.
    const double start = typical.first_value.value_or(-1);
    const bool numbered =
        !named && (start == 0 || (start == 1 && (row.first.quoted || row.width > 2)));
    return typical.first_is_word || row.words >= row.numerals ||
           (numbered && row.plain_integers == row.numerals && RestCountsFrom(row, start));
  }
  return !row.first_value && row.words - typical.first_is_word > row.numerals;
}

// How many of `rows` are titles and headers.
size_t CountAboveData(const std::deque<Row>& rows, const Row& typical) {
  size_t count = 0;
  bool named = false;
  for (size_t i = 0; &rows[i] != &typical; ++i) {
    const Row& row = rows[i];
    // Lines such as "Rows,2" are details of an export if a header follows, and the data has no
    // labels.
    const bool header = row.words == typical.width && row.numerals == 0 && typical.first_value;
    if (header || (i == count && IsAboveData(row, typical, named))) {
      named = named || header;
      count = i + 1;
    } else if (!row.first_is_word) {
      break;
    }
  }
  return count;
}

FirstColumn ClassifyFirstColumn(const std::vector<Row>& above, const std::deque<Row>& rows) {
  const Row& data = rows.front();
  const auto unnamed = [](const Row& row) {
    return row.first.text.empty() || row.first.text == "Unnamed: 0";
  };
  const bool has_header = !above.empty() && above.back().width == data.width;
  // A row of units may leave out a column that the row above it names.
  if (has_header && std::all_of(above.begin(), above.end(), [&](const Row& row) {
        return row.width != data.width || unnamed(row);
      })) {
    return FirstColumn::kIndex;
  }
  // One row alone does not show that its first word is a label and not a mistake.
  if (data.first_is_word && data.width > 1 && above.size() + rows.size() > 1) {
    return FirstColumn::kLabels;
  }
  if (above.empty() || above.back().width != data.width - 1) return FirstColumn::kData;
  const Row& header = above.back();
  if (header.first.text == "V1" || (data.first.quoted && data.quoted == 1)) {
    return FirstColumn::kIndex;
  }
  return header.width > 1 ? FirstColumn::kDataUnlessCounting : FirstColumn::kData;
}

bool IsIndex(FirstColumn column) {
  return column == FirstColumn::kIndex || column == FirstColumn::kLabels;
}

// Skips the rows that start on the first `count` lines, whatever they hold.
absl::StatusOr<TableHead> ReadCountedHead(RowReader& reader, int64_t count,
                                          const ReadOptions& options) {
  TableHead head;
  std::vector<Row> above;
  while (head.rows.size() < 2) {
    Row row;
    LINALGD_ASSIGN_OR_RETURN(const bool found, reader.Read(row));
    if (!found) break;
    // A spreadsheet does not show this line.
    if (row.line == 1 && absl::StartsWith(row.first.text, "sep=")) continue;
    if (row.line <= count) {
      above.clear();
      above.push_back(std::move(row));
    } else {
      head.rows.push_back(std::move(row));
    }
  }
  if (head.rows.empty()) return InvalidArgument("no numbers are left by --header ", count);
  head.first_column = ClassifyFirstColumn(above, head.rows);
  // Whoever counted past comments alone may have meant the row that is now the first.
  head.may_start_with_header = count > 0 && above.empty();
  if (!above.empty()) {
    head.header_line = above.back().line;
    head.header_width = above.back().width;
    options.on_note(absl::StrCat("skipped the header, up to line ", head.header_line));
  }
  return head;
}

absl::StatusOr<TableHead> ReadDetectedHead(RowReader& reader, const ReadOptions& options) {
  TableHead head;
  LINALGD_ASSIGN_OR_RETURN(head.rows, ReadFirstRows(reader));
  if (head.rows.empty()) return InvalidArgument("no numbers: the file is empty or all comments");
  TakeBooleansAsNames(head.rows);
  const Row* typical = TypicalRow(head.rows);
  if (typical == nullptr) {
    const Row& last = head.rows.back();
    return InvalidArgument("no numbers up to line ", last.line, ", which starts with ",
                           Quote(last.first.text));
  }

  std::vector<Row> above;
  for (size_t count = CountAboveData(head.rows, *typical); count > 0; --count) {
    above.push_back(std::move(head.rows.front()));
    head.rows.pop_front();
  }
  const Row& data = head.rows.front();
  head.first_column = ClassifyFirstColumn(above, head.rows);
  if (!above.empty()) {
    head.header_line = above.back().line;
    head.header_width = above.back().width;
  }

  head.may_start_with_header = true;
  for (const Row& row : above) {
    const bool header =
        row.width == data.width || (IsIndex(head.first_column) && row.width == data.width - 1);
    // One word above labelled numbers is as likely a title.
    if (header && (row.width == data.width || row.width > 1)) head.may_start_with_header = false;
    options.on_note(
        absl::StrCat("line ", row.line, ": skipped a ", header ? "header" : "title",
                     row.first.text.empty() ? "" : " that starts with " + Quote(row.first.text)));
  }
  return head;
}

}  // namespace

absl::StatusOr<TableHead> ReadTableHead(RowReader& reader, const ReadOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(
      TableHead head, options.header_rows ? ReadCountedHead(reader, *options.header_rows, options)
                                          : ReadDetectedHead(reader, options));
  if (IsIndex(head.first_column)) options.on_note("skipped the first column, an index");
  return head;
}

}  // namespace linalgd::io
