// Columns that are named by whole numbers: pandas' 0,1,2, or years. Such a header is also a valid
// row of data, so it is never skipped. The rows below it decide between a refusal and a note.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "client/io/read_options.h"
#include "client/io/table/table_row.h"

namespace linalgd::io {

class NumericHeaderCheck {
 public:
  explicit NumericHeaderCheck(char separator) : delimited_(separator != kBlanks) {}

  // Takes each row of a table that has no header of words. `values` leave out its label.
  void Add(const Row& row, absl::Span<const double> values);
  absl::Status Finish(const ReadOptions& options) const;

 private:
  enum class Verdict { kData, kLikelyData, kLikelyHeader };

  Verdict Judge() const;

  // Programs that write headers seldom separate by blanks.
  const bool delimited_;
  int64_t line_ = 0;
  // The first row, if it is written in digits alone.
  std::vector<double> names_;

  // Of the rows below it.
  int64_t rows_ = 0;
  bool first_counts_on_ = false;
  bool first_is_fractions_ = false;
  bool all_are_fractions_ = true;
  bool any_is_years_ = false;
  // A program that writes 4.0 would have written a first row of data that way too.
  bool any_point_zero_ = false;
};

// Whether a writer must give the first number of a table a point, or NumericHeaderCheck might
// refuse the table. `first` and `second` are its first two rows.
bool CanPassForHeader(absl::Span<const double> first, absl::Span<const double> second, int64_t rows,
                      char separator);

}  // namespace linalgd::io
