// The rows of delimited text, as numbers and as evidence of what else they might be.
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

  // The first cell stands apart, since it may be a label.
  Cell first;
  bool first_is_word = false;
  std::optional<double> first_value;
  // The numbers among the other cells, and why the first of them that is no number is none.
  std::vector<double> rest;
  absl::Status rest_status;

  // Cells that can be names; those that are numbers or were meant to be; those of digits alone;
  // those in quotes.
  int64_t words = 0;
  int64_t numerals = 0;
  int64_t plain_integers = 0;
  int64_t quoted = 0;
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
  // Those with a row after them.
  int64_t blank_rows() const { return blank_rows_; }

 private:
  // Where a decimal mark was first seen, and whether it ever stood where no thousands separator
  // can.
  struct Sighting {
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
  Sighting point_;
  Sighting comma_;
  int64_t separator_rows_ = 0;
  int64_t blank_rows_ = 0;
};

absl::Status ErrorAtCell(int64_t line, int64_t column, const std::string& cause);

}  // namespace linalgd::io
