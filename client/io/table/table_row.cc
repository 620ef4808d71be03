#include "client/io/table/table_row.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/io/number.h"
#include "client/io/table/separator.h"

namespace linalgd::io {

absl::Status ErrorAtCell(int64_t line, int64_t column, const std::string& cause) {
  return InvalidArgument("line ", line, ", column ", column, ": ", cause);
}

RowReader::RowReader(ByteStream& input, const ReadOptions& options)
    : options_(options),
      separator_(DetectSeparator(input, options.decimal)),
      cells_(input, separator_) {}

absl::StatusOr<bool> RowReader::Read(Row& row) {
  while (cells_.NextRow()) {
    row.rest.clear();
    row = Row{.line = cells_.line(), .rest = std::move(row.rest)};
    LINALGD_RETURN_IF_ERROR(ReadCells(row));
    if (row.width > 0) {
      blank_rows_ = cells_.blank_lines() + separator_rows_;
      return true;
    }
    ++separator_rows_;
  }
  return false;
}

absl::Status RowReader::ReadCells(Row& row) {
  int64_t column = 0;
  do {
    LINALGD_RETURN_IF_ERROR(cells_.Read(cell_));
    const std::string& text = cell_.text;
    if (++column == 1) row.first = cell_;
    row.ends_in_empty_cell = text.empty();
    if (text.empty()) {
      // A lone "" is how pandas writes a missing value in a single column.
      if (column == 1 && cell_.quoted && cell_.ends_row) row.width = 1;
      continue;
    }
    if (const int64_t gap = std::max<int64_t>(row.width, 1) + 1; gap < column) {
      row.rest_status.Update(ErrorAtCell(row.line, gap, WhyNotANumber("")));
    }
    row.width = column;

    std::optional<double> value = Parse(text);
    if (value) {
      row.plain_integers += text[0] != '.' && text[0] != ',' &&
                            std::all_of(text.begin() + 1, text.end(), absl::ascii_isdigit);
      row.has_point_zero |= absl::EndsWith(text, ".0") || absl::EndsWith(text, ",0");
    } else {
      value = ParseBoolean(text);
      row.booleans += value.has_value();
    }
    const bool word = !value && !ResemblesNumber(text);
    ++(word ? row.words : row.numerals);
    row.quoted += cell_.quoted;
    if (column == 2) row.second_is_padded = text.size() > 1 && text[0] == '0';
    if (column == 1) {
      row.first_value = value;
      row.first_is_word = word;
    } else if (value) {
      if (row.rest.size() == row.rest.capacity()) {
        LINALGD_RETURN_IF_ERROR(
            WithContext(absl::StrCat("line ", row.line),
                        CheckSize(DType::kF64, {std::ssize(row.rest)}, options_)));
      }
      row.rest.push_back(*value);
    } else if (row.rest_status.ok()) {
      row.rest_status = ErrorAtCell(row.line, column, WhyNotANumber(text));
    }
  } while (!cell_.ends_row);
  return absl::OkStatus();
}

std::optional<double> RowReader::Parse(const std::string& text) {
  if (options_.decimal != DecimalMark::kDetect) {
    return ParseNumber(text, options_.decimal == DecimalMark::kComma ? ',' : '.');
  }
  const bool has_comma = absl::StrContains(text, ',');
  const std::optional<double> value = ParseNumber(text, has_comma ? ',' : '.');
  MarkUse& seen = has_comma ? comma_ : point_;
  if (value && !seen.certain && (has_comma || absl::StrContains(text, '.'))) {
    if (seen.line == 0) seen = {cells_.line(), text};
    // Semicolons come with decimal commas, and the other separators with points.
    const bool expected = has_comma == (separator_ == ';');
    seen.certain = expected || !HasThousands(text, has_comma ? "," : ".");
  }
  return value;
}

absl::Status RowReader::CheckDecimalMark() const {
  if (point_.line != 0 && comma_.line != 0) {
    return ErrorAtLine(comma_.line, Quote(comma_.text), " has a comma, but ", Quote(point_.text),
                       " on line ", point_.line,
                       " has a point; save the file with one decimal mark and without thousands "
                       "separators");
  }
  const MarkUse& seen = comma_.line != 0 ? comma_ : point_;
  if (seen.line == 0 || seen.certain) return absl::OkStatus();
  return ErrorAtLine(
      seen.line, Quote(seen.text), " is ambiguous: if it is a fraction, pass --decimal ",
      comma_.line != 0 ? "comma" : "point", "; if not, save the file without thousands separators");
}

}  // namespace linalgd::io
