#include "server/config/units.h"

#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "core/array/status_macros.h"

namespace linalgd::server {

absl::StatusOr<int64_t> ParseSize(const std::string& text) {
  const std::map<std::string, double> units = {
      {"", 1},      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
      {"tb", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  const auto unit = units.find(absl::AsciiStrToLower(text.substr(digits)));
  double number = 0;
  if (unit != units.end() && absl::SimpleAtod(text.substr(0, digits), &number)) {
    const double bytes = number * unit->second;
    if (bytes >= 1 && bytes <= 0x1p62) return static_cast<int64_t>(bytes);
  }
  return InvalidArgument("expected a size above 0 such as 512MiB or 8GB, not '", text, "'");
}

absl::StatusOr<std::chrono::milliseconds> ParseDuration(const std::string& text) {
  absl::Duration duration;
  if (absl::ParseDuration(text, &duration) && duration >= absl::Milliseconds(1) &&
      duration <= absl::Hours(365 * 24)) {
    return absl::ToChronoMilliseconds(duration);
  }
  return InvalidArgument("expected a time from 1ms to a year, such as 500ms, 30s or 2h, not '",
                         text, "'");
}

}  // namespace linalgd::server
