#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "client/io/byte_stream.h"
#include "core/array/status_macros.h"

namespace linalgd::io {

// As a separator, any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

struct Cell {
  // Without its quotes and the blanks around it.
  std::string text;
  bool quoted = false;
  bool ends_row = false;
};

// Cuts text into rows of cells. It holds one cell at a time, so a row may be of any length. Lines
// end in LF, CRLF or CR, and those that start with # or % are comments.
class CellReader {
 public:
  CellReader(ByteStream& input, char separator) : input_(input), separator_(separator) {}

  // Goes to the next line that is neither blank nor a comment. False at the end of the text.
  bool NextRow();
  // Reads a cell of the current row, which must not have ended.
  absl::Status Read(Cell& cell);
  // Skips the rest of the current line.
  void SkipLine();

  // The line on which the current row starts, from 1.
  int64_t line() const { return row_line_; }
  // How many lines NextRow has skipped so far.
  int64_t comment_lines() const { return comment_lines_; }
  int64_t blank_lines() const { return blank_lines_; }

 private:
  static constexpr int kEnd = -1;

  int Peek() {
    const absl::string_view next = input_.Peek();
    return next.empty() ? kEnd : static_cast<unsigned char>(next[0]);
  }
  bool IsPadding(int c) const { return c == ' ' || (c == '\t' && separator_ != '\t'); }
  void SkipPadding();
  bool AtComment();
  bool SkipLineEnd();
  absl::Status ReadQuoted(std::string& text);
  absl::Status ReadBare(std::string& text);

  ByteStream& input_;
  const char separator_;
  int64_t line_ = 1;
  int64_t row_line_ = 1;
  int64_t comment_lines_ = 0;
  int64_t blank_lines_ = 0;
};

template <typename... Pieces>
absl::Status ErrorAtLine(int64_t line, const Pieces&... pieces) {
  return InvalidArgument("line ", line, ": ", pieces...);
}

}  // namespace linalgd::io
