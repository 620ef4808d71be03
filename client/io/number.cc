#include "client/io/number.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace linalgd::io {
namespace {

constexpr absl::string_view kDigits = "0123456789";
constexpr size_t kNone = absl::string_view::npos;

size_t LeadingDigits(absl::string_view text) {
  return std::min(text.find_first_not_of(kDigits), text.size());
}

// Infinity for a number that is too large.
std::optional<double> ParsePlain(absl::string_view text, char mark) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, mark));
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return value;
}

std::optional<double> ParseAnySize(absl::string_view text, char mark) {
  if (const std::optional<double> value = ParsePlain(text, mark)) return value;
  std::string plain = absl::ConsumePrefix(&text, "\u2212") ? "-" : "";
  if (plain.empty() && !absl::StartsWith(text, "+-")) absl::ConsumePrefix(&text, "+");
  plain.append(text.data(), text.size());
  const size_t exponent = plain.find_last_of("dD");
  const size_t sign = plain.find_last_of("+-");
  if (exponent != kNone) {
    plain[exponent] = 'e';
  } else if (sign != kNone && sign + 4 == plain.size() && plain.find(mark) < sign &&
             absl::ascii_isdigit(plain[sign - 1]) && plain[sign + 1] != '0') {
    // Fortran drops the letter of an exponent that needs three digits.
    plain.insert(sign, 1, 'e');
  }
  return ParsePlain(plain, mark);
}

// Such as 2024-03-01, 1/3/24, 01.03.2024 or 12:30.
bool IsDateOrTime(absl::string_view text) {
  const size_t first = LeadingDigits(text);
  if (first == 0 || first > 4 || first == text.size()) return false;
  const char separator = text[first];
  const size_t second = LeadingDigits(text.substr(first + 1));
  if (separator == ':') return second == 2;
  const absl::string_view rest = text.substr(first + 1 + second);
  return absl::StrContains("-/.", separator) && (second == 1 || second == 2) && !rest.empty() &&
         rest[0] == separator && LeadingDigits(rest.substr(1)) >= 2;
}

bool IsMissingValue(absl::string_view text) {
  for (const char* marker : {"NA", "N/A", "<NA>", "n.a.", "null", "None", "missing", "-", "--",
                             "\u2013", "\u2014", ".", "?"}) {
    if (absl::EqualsIgnoreCase(text, marker)) return true;
  }
  // Fortran fills a field that is too narrow with stars, and a spreadsheet with hashes.
  return StartsWithSpreadsheetError(text) ||
         (text.size() > 2 && text.find_first_not_of("*#") == kNone);
}

bool IsComplex(absl::string_view text) {
  absl::ConsumeSuffix(&text, ")");
  return (absl::ConsumeSuffix(&text, "j") || absl::ConsumeSuffix(&text, "i")) &&
         text.find_first_of(kDigits) != kNone &&
         text.find_first_not_of("(0123456789.eE+- ") == kNone;
}

}  // namespace

std::optional<double> ParseNumber(absl::string_view text, char mark) {
  const std::optional<double> value = ParseAnySize(text, mark);
  if (value && std::isinf(*value) && text.find_first_of(kDigits) != kNone) return std::nullopt;
  return value;
}

std::optional<double> ParseBoolean(absl::string_view text) {
  static constexpr absl::string_view kWords[][2] = {
      {"false", "true"},       {"falsch", "wahr"}, {"faux", "vrai"},  {"falso", "verdadero"},
      {"falso", "verdadeiro"}, {"falso", "vero"},  {"onwaar", "waar"}};
  for (const auto& [no, yes] : kWords) {
    if (absl::EqualsIgnoreCase(text, no)) return 0;
    if (absl::EqualsIgnoreCase(text, yes)) return 1;
  }
  return std::nullopt;
}

bool HasThousands(absl::string_view text, absl::string_view separator) {
  if (!absl::ConsumePrefix(&text, "-")) absl::ConsumePrefix(&text, "+");
  const size_t lead = LeadingDigits(text);
  if (lead == 0 || lead > 3 || lead == text.size() || text[0] == '0') return false;
  text.remove_prefix(lead);
  while (absl::ConsumePrefix(&text, separator)) {
    if (LeadingDigits(text) != 3) return false;
    text.remove_prefix(3);
  }
  return text.empty();
}

bool IsGroupedNumber(absl::string_view text) {
  const size_t mark = text.find_last_of(".,");
  const bool has_fraction = mark != kNone && text.find_first_not_of(kDigits, mark + 1) == kNone;
  for (const char* separator : {",", ".", " ", "'", "\u00a0", "\u202f", "\xa0"}) {
    if (HasThousands(text, separator)) return true;
    if (has_fraction && text[mark] != *separator && HasThousands(text.substr(0, mark), separator)) {
      return true;
    }
  }
  return false;
}

bool StartsWithSpreadsheetError(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "#")) return false;
  if (absl::StartsWith(text, "N/A") || absl::StartsWith(text, "NV")) return true;
  const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
  return end != kNone && end >= 3 && (text[end] == '!' || text[end] == '?');
}

bool ResemblesNumber(absl::string_view text) {
  if (IsMissingValue(text) || IsComplex(text)) return true;
  // Full-width digits.
  if (absl::StartsWith(text, "\xef\xbc") && text.size() > 2 && (text[2] & 0xf0) == 0x90)
    return true;
  const size_t digit = text.find_first_of(kDigits);
  if (digit == kNone || IsDateOrTime(text)) return false;
  const auto letters = [](absl::string_view part) {
    return std::count_if(part.begin(), part.end(), absl::ascii_isalpha);
  };
  // A name such as x1 starts with a letter; O.25 and l.5 only seem to.
  const absl::string_view before = text.substr(0, digit);
  if (letters(before) == 0) return letters(text) <= 3;
  return letters(text) <= 2 && text.find_first_of(".,") != kNone &&
         before.find_first_not_of("+-.,OolI") == kNone;
}

std::string WhyNotANumber(absl::string_view text) {
  if (text.empty()) return "empty cell";
  const char* reason = "";
  if (IsComplex(text)) {
    reason = ": save complex numbers as .npy or Matrix Market";
  } else if (IsMissingValue(text)) {
    reason = ": a value is missing";
  } else if (std::isinf(ParseAnySize(text, '.').value_or(ParseAnySize(text, ',').value_or(0)))) {
    reason = " that f64 can hold";
  } else if (IsGroupedNumber(text)) {
    reason = ": save the file without thousands separators";
  }
  return absl::StrCat(Quote(text), " is not a number", reason);
}

std::string Quote(absl::string_view text) {
  constexpr size_t kLongest = 40;
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kLongest)),
                      text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace linalgd::io
