// The rows of delimited text: their numbers, and the counts that tell headers and labels from data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/io/cell_reader.h"
#include "client/io/read_options.h"

namespace linalgd::io {

struct Row {
  int64_t line = 0;
  // Cells, without the empty ones at the end.
  int64_t width = 0;
  bool ends_in_empty_cell = false;

  // The first cell is kept apart, since it may be a label.
  Cell first;
  bool first_is_word = false;
  std::optional<double> first_value;
  // The numbers in the other cells, and the error for the first of those that is not a number.
  std::vector<double> rest;
  absl::Status rest_status;

  int64_t words = 0;           // Cells that can be names.
  int64_t numerals = 0;        // Cells that are numbers or resemble them.
  int64_t plain_integers = 0;  // Cells of digits alone.
  int64_t booleans = 0;        // The numerals that are TRUE or FALSE.
  int64_t quoted = 0;          // Cells in quotes.
  // Whether a whole number is written as 4.0.
  bool has_point_zero = false;
  // Whether the second cell starts with a zero that an integer would not need.
  bool second_is_padded = false;
};

class RowReader {
 public:
  RowReader(ByteStream& input, const ReadOptions& options);

  // Reads the next row that is not blank. False at the end of the text.
  absl::StatusOr<bool> Read(Row& row);
  // Refuses the text read so far if its decimal mark is in doubt.
  absl::Status CheckDecimalMark() const;

  char separator() const { return separator_; }
  int64_t comment_lines() const { return cells_.comment_lines(); }
  // Not counting those at the end of the text.
  int64_t blank_rows() const { return blank_rows_; }

 private:
  // Where a decimal mark was first seen, and whether it ever stood where no thousands separator
  // can.
  struct MarkUse {
    int64_t line = 0;
    std::string text;
    bool certain = false;
  };

  absl::Status ReadCells(Row& row);
  std::optional<double> Parse(const std::string& text);

  const ReadOptions& options_;
  const char separator_;
  CellReader cells_;
  Cell cell_;
  MarkUse point_;
  MarkUse comma_;
  int64_t separator_rows_ = 0;
  int64_t blank_rows_ = 0;
};

absl::Status ErrorAtCell(int64_t line, int64_t column, const std::string& cause);

}  // namespace linalgd::io
