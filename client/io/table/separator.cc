#include "client/io/table/separator.h"

#include <compare>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/io/cell_reader.h"
#include "client/io/number.h"

namespace linalgd::io {
namespace {

constexpr size_t kFirstSampleBytes = 16 << 10;
constexpr size_t kLastSampleBytes = 4 << 20;
constexpr int64_t kEnoughPoints = 16;

// How well a separator splits a sample into numbers. `stray_points` only breaks ties.
struct Score {
  // Two for each row of numbers, and one for each such row after a label.
  int64_t points = 0;
  // In the other rows, two for each number and one for each cell that resembles one. These choose
  // the separator of a broken file, so that the error names the right cell.
  int64_t stray_points = 0;

  auto operator<=>(const Score&) const = default;
};

bool IsNumeric(absl::string_view text) {
  // "1," and ",5" are numbers with a decimal comma, but far more often the pieces of a list.
  if (absl::StartsWith(text, ",") || absl::EndsWith(text, ",")) return false;
  return ParseNumber(text, absl::StrContains(text, ',') ? ',' : '.') || IsGroupedNumber(text) ||
         ParseBoolean(text);
}

Score ScoreSeparator(absl::string_view sample, char separator) {
  const std::unique_ptr<ByteStream> input = OpenBytes(sample);
  CellReader reader(*input, separator);
  Score score;
  Cell cell;
  while (reader.NextRow()) {
    int64_t cells = 0;
    int64_t numbers = 0;
    int64_t near_numbers = 0;
    bool labelled = false;
    bool clean = true;
    do {
      if (!reader.Read(cell).ok()) return score;
      if (IsNumeric(cell.text)) {
        ++numbers;
      } else if (!cell.text.empty()) {
        labelled = true;
        near_numbers += ResemblesNumber(cell.text);
        clean = clean && cells == 0;
      }
      ++cells;
    } while (!cell.ends_row);
    // A line such as 1,5 scores only when split at its comma, as in CSV.
    if (cells == 1 && !cell.quoted && absl::StrContains(cell.text, ',')) continue;
    if (clean && numbers > 0) {
      score.points += labelled ? 1 : 2;
    } else {
      score.stray_points += 2 * numbers + near_numbers;
    }
  }
  return score;
}

std::optional<char> DeclaredSeparator(absl::string_view start) {
  if (!absl::ConsumePrefix(&start, "sep=") || start.size() < 2) return std::nullopt;
  if (!absl::StrContains(",;\t|", start[0]) || !absl::StrContains("\r\n", start[1])) {
    return std::nullopt;
  }
  return start[0];
}

// The first `bytes`, cut after a digit so that what is left of their last number is one too.
absl::string_view Sample(ByteStream& input, size_t bytes) {
  const absl::string_view start = input.Peek(bytes + 1);
  if (start.size() <= bytes) return start;
  return start.substr(0, start.substr(0, bytes).find_last_of("0123456789") + 1);
}

}  // namespace

char DetectSeparator(ByteStream& input, DecimalMark decimal) {
  if (const std::optional<char> declared = DeclaredSeparator(input.Peek(6))) return *declared;
  for (size_t bytes = kFirstSampleBytes;; bytes *= 4) {
    const absl::string_view sample = Sample(input, bytes);
    char best = '\t';
    Score best_score = ScoreSeparator(sample, best);
    for (const char separator : {';', ',', kBlanks}) {
      if (separator == ',' && decimal == DecimalMark::kComma) continue;
      if (const Score score = ScoreSeparator(sample, separator); score > best_score) {
        best = separator;
        best_score = score;
      }
    }
    if (best_score.points >= kEnoughPoints || bytes >= kLastSampleBytes ||
        input.Peek().size() <= bytes) {
      return best;
    }
  }
}

}  // namespace linalgd::io
