// Numbers as text.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace linalgd::io {

// The nearest double, if all of `text` is one number with the decimal mark `mark`. Also takes nan,
// inf, a leading plus or typographic minus, and Fortran's 1.0D+00 and 0.1-100. Refuses a finite
// number that is too large for a double.
std::optional<double> ParseNumber(absl::string_view text, char mark = '.');

// 1 for TRUE and 0 for FALSE, in any case, and in the words of the commonest spreadsheet languages.
std::optional<double> ParseBoolean(absl::string_view text);

// Whether `text` is digits in threes with `separator` between them, as in 1,250 or -12 000 000.
bool HasThousands(absl::string_view text, absl::string_view separator);
// The same for any usual thousands separator, with or without a fraction.
bool IsGroupedNumber(absl::string_view text);

// Whether `text`, which does not parse, looks like a mistyped or missing number (O.25, 12%, n/a)
// rather than like the name of a row or column.
bool ResemblesNumber(absl::string_view text);
// Whether `text` starts with an error value of a spreadsheet, such as #DIV/0!.
bool StartsWithSpreadsheetError(absl::string_view text);

// Why ParseNumber refused `text`, for a message.
std::string WhyNotANumber(absl::string_view text);
// `text` in quotes, shortened, and with all but printable ASCII escaped.
std::string Quote(absl::string_view text);

}  // namespace linalgd::io
