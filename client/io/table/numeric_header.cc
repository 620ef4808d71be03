#include "client/io/table/numeric_header.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/str_join.h"

namespace linalgd::io {
namespace {

using Values = absl::Span<const double>;

// Fewer rows of fractions below whole numbers are what people type as an example.
constexpr int64_t kTellingRows = 3;

bool IsWhole(double value) { return value == std::trunc(value); }

bool CountsFrom(Values values, double start) {
  return std::ranges::all_of(values, [&](double value) { return value == start++; });
}

bool Ascends(Values values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

bool Descends(Values values) {
  return std::ranges::adjacent_find(values, std::less_equal()) == values.end();
}

bool AreYears(Values values) {
  return std::ranges::all_of(
      values, [](double value) { return value >= 1900 && value <= 2100 && IsWhole(value); });
}

}  // namespace

void NumericHeaderCheck::Add(const Row& row, Values values) {
  if (line_ == 0) {
    line_ = row.line;
    if (row.plain_integers == std::ssize(values)) names_.assign(values.begin(), values.end());
    return;
  }
  if (names_.empty()) return;
  const bool fractions = row.plain_integers == 0 && row.booleans < row.numerals;
  if (++rows_ == 1) {
    first_counts_on_ = CountsFrom(values, names_.back() + 1) || CountsFrom(values, names_[0] + 1);
    first_is_fractions_ = fractions;
  }
  all_are_fractions_ = all_are_fractions_ && fractions;
  any_is_years_ = any_is_years_ || (!fractions && AreYears(values));
  any_point_zero_ = any_point_zero_ || row.has_point_zero;
}

NumericHeaderCheck::Verdict NumericHeaderCheck::Judge() const {
  if (rows_ == 0) return Verdict::kData;
  const int64_t width = std::ssize(names_);
  const bool many_fractions = all_are_fractions_ && rows_ >= kTellingRows;
  const auto header_if = [](bool likely) {
    return likely ? Verdict::kLikelyHeader : Verdict::kLikelyData;
  };
  if (CountsFrom(names_, 0)) {
    if (any_point_zero_) return Verdict::kLikelyHeader;
    if (width > 2 && first_is_fractions_) return header_if(delimited_);
    if (width == 2 && all_are_fractions_) return header_if(delimited_ && rows_ > 1);
    // Matrices of distances and tables that count start like this.
    if (first_counts_on_ || rows_ + 1 == width) return Verdict::kData;
    return header_if(delimited_ && width > 2);
  }
  if (AreYears(names_) && (Ascends(names_) || Descends(names_)) && !any_is_years_) {
    return header_if(width > 1 || many_fractions || any_point_zero_);
  }
  if (width > 1 && Ascends(names_) && all_are_fractions_) {
    return header_if(delimited_ && many_fractions);
  }
  return Verdict::kData;
}

absl::Status NumericHeaderCheck::Finish(const ReadOptions& options) const {
  if (rows_ > 1 && CountsFrom(names_, 0)) options.on_numbered_first_row();
  const Verdict verdict = Judge();
  if (verdict == Verdict::kData) return absl::OkStatus();
  const std::string start = absl::StrJoin(Values(names_).subspan(0, 3), ", ");
  if (verdict == Verdict::kLikelyData) {
    options.on_note(absl::StrCat("line ", line_, ": read ", start,
                                 " as data; if it is a header, pass --header ", line_));
    return absl::OkStatus();
  }
  return ErrorAtLine(line_, start, first_is_fractions_ ? " above rows of fractions" : "",
                     " is ambiguous: if it is a header, pass --header ", line_,
                     "; if it is data, pass --header 0, or write ", names_[0], ".0");
}

bool CanPassForHeader(Values first, Values second, int64_t rows, char separator) {
  if (AreYears(first) && !AreYears(second)) return true;
  return separator != kBlanks && rows > kTellingRows && first.size() > 1 && Ascends(first) &&
         std::ranges::all_of(first, IsWhole) && std::ranges::none_of(second, IsWhole);
}

}  // namespace linalgd::io
