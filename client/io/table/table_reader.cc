#include "client/io/table/table_reader.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/io/number.h"
#include "client/io/table/numeric_header.h"
#include "client/io/table/table_head.h"
#include "client/io/table/table_row.h"

namespace linalgd::io {
namespace {

std::string Counted(int64_t count, const char* noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// The pair of answers, such as yes and no, that `label` is one of; or nothing.
absl::string_view AnswersOf(const std::string& label) {
  const std::string word = absl::AsciiStrToLower(label);
  if (word == "yes" || word == "no") return "yes and no";
  if (word == "y" || word == "n") return "Y and N";
  if (word == "t" || word == "f") return "T and F";
  return "";
}

// Whether `label` is what a spreadsheet, or pandas with margins, puts before a row of totals.
bool NamesTotal(absl::string_view label) {
  absl::ConsumeSuffix(&label, ":");
  static constexpr absl::string_view kWords[] = {"total", "totals",  "grand total", "sum",   "all",
                                                 "mean",  "average", "summe",       "gesamt"};
  return std::ranges::any_of(
      kWords, [&](absl::string_view word) { return absl::EqualsIgnoreCase(label, word); });
}

// Checks each row of data against the first, and collects their numbers.
class MatrixBuilder {
 public:
  MatrixBuilder(const TableHead& head, char separator, const ReadOptions& options)
      : options_(options),
        first_column_(head.first_column),
        skips_first_column_(first_column_ == FirstColumn::kIndex ||
                            first_column_ == FirstColumn::kLabels),
        comma_separated_(separator == ','),
        header_line_(head.header_line),
        header_width_(head.header_width),
        top_line_(head.rows.front().line),
        width_(head.rows.front().width),
        top_ends_in_empty_cell_(head.rows.front().ends_in_empty_cell),
        top_first_(head.rows.front().first.text),
        top_value_(head.rows.front().first_value.value_or(-1)),
        maybe_one_column_(comma_separated_ && width_ == 2 && header_width_ != 2 &&
                          options.decimal == DecimalMark::kDetect) {
    if (first_column_ == FirstColumn::kLabels) answers_ = AnswersOf(top_first_);
    if (head.may_start_with_header && first_column_ != FirstColumn::kIndex) {
      numeric_header_.emplace(separator);
    }
  }

  absl::Status Add(const Row& row) {
    LINALGD_RETURN_IF_ERROR(CheckFirstCell(row));
    LINALGD_RETURN_IF_ERROR(MayBeHeader(row) ? WithHeaderHint(row.rest_status) : row.rest_status);
    LINALGD_RETURN_IF_ERROR(CheckWidth(row));
    if (const absl::Status size = CheckSize(DType::kF64, {rows_ + 1, columns()}, options_);
        !size.ok()) {
      return WithContext(absl::StrCat("line ", row.line), size);
    }
    counting_ = counting_ && row.first_value == top_value_ + rows_;
    maybe_one_column_ =
        maybe_one_column_ && row.plain_integers == 2 && row.quoted == 0 && row.rest[0] >= 0;
    if (maybe_one_column_ && row.second_is_padded && padded_line_ == 0) padded_line_ = row.line;
    if (!skips_first_column_) Append(&*row.first_value, 1);
    Append(row.rest.data(), row.rest.size());
    if (numeric_header_) {
      const auto* values = reinterpret_cast<const double*>(bytes_.data());
      numeric_header_->Add(row, absl::MakeConstSpan(values + rows_ * columns(), columns()));
    }
    if (!answers_.empty() && AnswersOf(row.first.text) != answers_) answers_ = "";
    total_line_ = skips_first_column_ && rows_ > 1 && NamesTotal(row.first.text) ? row.line : 0;
    ++rows_;
    return absl::OkStatus();
  }

  absl::StatusOr<HostArray> Finish() && {
    if (top_ends_in_empty_cell_ && header_width_ > width_) return EmptyCellAfter(top_line_, width_);
    if (first_column_ == FirstColumn::kDataUnlessCounting && counting_ && rows_ > 1 &&
        (top_value_ == 0 || top_value_ == 1)) {
      return ErrorAtLine(
          header_line_,
          "ambiguous: if this is a title, put # before it; if it is a header and "
          "the first column only counts the rows, save the file without that column");
    }
    if (total_line_ != 0) {
      return ErrorAtLine(total_line_,
                         "ambiguous: if this row sums up those above it, put # before it; if it is "
                         "data, give it another label");
    }
    if (!answers_.empty() && rows_ > 1) {
      return ErrorAtCell(top_line_, 1,
                         absl::StrCat("a column of ", answers_,
                                      " is ambiguous: if it is data, write 1 and 0, or TRUE and "
                                      "FALSE; if not, save the file without it"));
    }
    if (numeric_header_) LINALGD_RETURN_IF_ERROR(numeric_header_->Finish(options_));
    if (maybe_one_column_) {
      if (padded_line_ != 0) {
        return ErrorAtLine(padded_line_,
                           "ambiguous: pass --decimal comma if this is one number, or --decimal "
                           "point if it is two");
      }
      options_.on_note("read as two columns; for one with decimal commas, pass --decimal comma");
    }
    if (top_ends_in_empty_cell_) options_.on_note("skipped the empty cells that end the rows");
    return HostArray::FromBytes(DType::kF64, {rows_, columns()}, std::move(bytes_));
  }

 private:
  static absl::Status EmptyCellAfter(int64_t line, int64_t column) {
    return ErrorAtCell(line, column + 1, WhyNotANumber(""));
  }

  // A typo among numbers is no reason to suggest skipping them.
  bool MayBeHeader(const Row& row) const {
    return rows_ == 0 && (row.words > 0 || (row.width > 1 && !row.first_value && row.rest.empty()));
  }

  absl::Status WithHeaderHint(const absl::Status& status) const {
    if (status.ok()) return status;
    return InvalidArgument(status.message(), "; if this line is a header, pass --header ",
                           top_line_);
  }

  int64_t columns() const { return width_ - skips_first_column_; }

  absl::Status CheckFirstCell(const Row& row) const {
    if (first_column_ == FirstColumn::kIndex) return absl::OkStatus();
    if (first_column_ == FirstColumn::kLabels) {
      if (!row.first_value) return absl::OkStatus();
      // The column holds numbers after all, so the word at its top is the mistake.
      return WithHeaderHint(ErrorAtCell(top_line_, 1, WhyNotANumber(top_first_)));
    }
    if (row.first_value) return absl::OkStatus();
    std::string cause = WhyNotANumber(row.first.text);
    if (MayBeHeader(row)) return WithHeaderHint(ErrorAtCell(row.line, 1, cause));
    if (row.first_is_word) cause += "; if this line is no data, put # before it";
    return ErrorAtCell(row.line, 1, cause);
  }

  absl::Status CheckWidth(const Row& row) const {
    if (row.width == width_) return absl::OkStatus();
    if (row.width < width_ && row.ends_in_empty_cell && !top_ends_in_empty_cell_) {
      return EmptyCellAfter(row.line, row.width);
    }
    if (row.width > width_ && top_ends_in_empty_cell_ && !row.ends_in_empty_cell) {
      return EmptyCellAfter(top_line_, width_);
    }
    return ErrorAtLine(row.line, Counted(row.width - skips_first_column_, "value"), " where ",
                       columns(), columns() == 1 ? " was" : " were", " expected, as on line ",
                       top_line_,
                       comma_separated_ && row.width + width_ == 3
                           ? "; for one column with decimal commas, pass --decimal comma"
                           : "");
  }

  // The vector at most doubles, so the old and the new one together hold under three arrays.
  void Append(const double* values, size_t count) {
    const auto* first = reinterpret_cast<const std::byte*>(values);
    bytes_.insert(bytes_.end(), first, first + count * sizeof(double));
  }

  const ReadOptions& options_;
  const FirstColumn first_column_;
  const bool skips_first_column_;
  const bool comma_separated_;
  const int64_t header_line_;
  const int64_t header_width_;
  // Of the first row of data.
  const int64_t top_line_;
  const int64_t width_;
  const bool top_ends_in_empty_cell_;
  const std::string top_first_;
  const double top_value_;

  int64_t rows_ = 0;
  // Whether the first column has gone up by one in each row.
  bool counting_ = true;
  // Whether each row so far could be one number with a decimal comma.
  bool maybe_one_column_;
  // The first line, such as 1,05, that looks more like one number than like two; or 0.
  int64_t padded_line_ = 0;
  // The line of the latest row, if its label calls it a total; or 0.
  int64_t total_line_ = 0;
  // What all labels so far are, if they are answers such as yes and no.
  absl::string_view answers_;
  std::optional<NumericHeaderCheck> numeric_header_;
  std::vector<std::byte> bytes_;
};

}  // namespace

absl::StatusOr<HostArray> ReadTable(ByteStream& input, const ReadOptions& options) {
  RowReader reader(input, options);
  LINALGD_ASSIGN_OR_RETURN(TableHead head, ReadTableHead(reader, options));
  MatrixBuilder matrix(head, reader.separator(), options);
  for (; !head.rows.empty(); head.rows.pop_front()) {
    LINALGD_RETURN_IF_ERROR(matrix.Add(head.rows.front()));
  }
  for (Row row;;) {
    LINALGD_ASSIGN_OR_RETURN(const bool found, reader.Read(row));
    if (!found) break;
    LINALGD_RETURN_IF_ERROR(matrix.Add(row));
  }
  LINALGD_RETURN_IF_ERROR(reader.CheckDecimalMark());
  if (reader.comment_lines() > 0) {
    options.on_note("skipped " + Counted(reader.comment_lines(), "comment line"));
  }
  if (reader.blank_rows() > 0)
    options.on_note("skipped " + Counted(reader.blank_rows(), "blank row"));
  return std::move(matrix).Finish();
}

}  // namespace linalgd::io
