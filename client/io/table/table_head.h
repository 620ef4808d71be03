#pragma once

#include <cstdint>
#include <deque>

#include "absl/status/statusor.h"
#include "client/io/read_options.h"
#include "client/io/table/table_row.h"

namespace linalgd::io {

enum class FirstColumn {
  kData,
  // The header says that it is an index, so it may hold anything.
  kIndex,
  // It holds words, and must do so in every row.
  kLabels,
  // The line above has one cell fewer, so it is a title or R's header over an index. The column is
  // read as data, unless it counts the rows: then the file is refused as ambiguous.
  kDataUnlessCounting,
};

// What the first rows of a table say about the rest.
struct TableHead {
  // The first rows of data, which were read along with the head; at least one. They are not checked
  // yet.
  std::deque<Row> rows;
  FirstColumn first_column = FirstColumn::kData;
  // The line above the data, or 0, and its number of cells.
  int64_t header_line = 0;
  int64_t header_width = 0;
  // Whether the first row may still be a header that consists of numbers.
  bool may_start_with_header = false;
};

// Reads past titles and headers, with a note. A row that might be damaged data is data.
absl::StatusOr<TableHead> ReadTableHead(RowReader& reader, const ReadOptions& options);

}  // namespace linalgd::io
