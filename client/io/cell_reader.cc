#include "client/io/cell_reader.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/io/number.h"

namespace linalgd::io {
namespace {

constexpr size_t kMaxCellBytes = 1 << 20;

bool IsLineEnd(int c) { return c == '\n' || c == '\r'; }

}  // namespace

bool CellReader::NextRow() {
  while (true) {
    SkipPadding();
    row_line_ = line_;
    if (Peek() == kEnd) return false;
    if (SkipLineEnd()) {
      ++blank_lines_;
    } else if (AtComment()) {
      SkipLine();
      ++comment_lines_;
    } else {
      return true;
    }
  }
}

absl::Status CellReader::Read(Cell& cell) {
  cell.text.clear();
  SkipPadding();
  cell.quoted = Peek() == '"';
  if (cell.quoted) LINALGD_RETURN_IF_ERROR(ReadQuoted(cell.text));
  const size_t quoted_size = cell.text.size();
  LINALGD_RETURN_IF_ERROR(ReadBare(cell.text));
  // Keeps "1"2 from becoming 12.
  if (cell.quoted && cell.text.find_first_not_of(" \t", quoted_size) != std::string::npos) {
    cell.text.insert(quoted_size, 1, '"');
  }
  if (cell.quoted || separator_ != kBlanks) absl::StripAsciiWhitespace(&cell.text);

  SkipPadding();
  cell.ends_row = true;
  if (Peek() == separator_) {
    input_.Skip(1);
    cell.ends_row = false;
  } else if (Peek() == '#' && AtComment()) {
    SkipLine();
  } else {
    cell.ends_row = SkipLineEnd() || Peek() == kEnd;
  }
  return absl::OkStatus();
}

void CellReader::SkipLine() {
  while (Peek() != kEnd && !SkipLineEnd()) input_.Skip(1);
}

void CellReader::SkipPadding() {
  while (IsPadding(Peek())) input_.Skip(1);
}

bool CellReader::AtComment() {
  if (Peek() != '#') return Peek() == '%';
  constexpr size_t kLookahead = 16;
  return !StartsWithSpreadsheetError(input_.Peek(kLookahead).substr(0, kLookahead));
}

bool CellReader::SkipLineEnd() {
  const int first = Peek();
  if (!IsLineEnd(first)) return false;
  input_.Skip(1);
  if (first == '\r' && Peek() == '\n') input_.Skip(1);
  ++line_;
  return true;
}

absl::Status CellReader::ReadQuoted(std::string& text) {
  input_.Skip(1);
  while (Peek() != kEnd && text.size() <= kMaxCellBytes) {
    if (SkipLineEnd()) {
      text += '\n';
      continue;
    }
    const int c = Peek();
    input_.Skip(1);
    if (c == '"') {
      if (Peek() != '"') return absl::OkStatus();
      input_.Skip(1);
    }
    text += static_cast<char>(c);
  }
  return ErrorAtLine(row_line_, "a quote is never closed");
}

absl::Status CellReader::ReadBare(std::string& text) {
  const char also = separator_ == kBlanks ? '\t' : separator_;
  while (text.size() <= kMaxCellBytes) {
    const absl::string_view next = input_.Peek();
    const auto end = std::find_if(next.begin(), next.end(), [&](char c) {
      return c == separator_ || c == also || IsLineEnd(c);
    });
    text.append(next.data(), end - next.begin());
    input_.Skip(end - next.begin());
    if (next.empty() || end != next.end()) return absl::OkStatus();
  }
  return ErrorAtLine(row_line_, "a cell is longer than ", kMaxCellBytes, " bytes");
}

}  // namespace linalgd::io
