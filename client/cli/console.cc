#include "client/cli/console.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <iterator>

#include "absl/strings/str_format.h"
#include "client/io/output_file.h"

namespace linalgd::cli {
namespace {

constexpr int64_t kLongTransferBytes = 64 << 20;
constexpr std::chrono::milliseconds kUpdateInterval{100};

std::atomic<bool> progress_is_shown = false;

void EraseProgress() {
  if (progress_is_shown.exchange(false)) absl::FPrintF(stderr, "\r%60s\r", "");
}

}  // namespace

void PrintMessage(absl::string_view message) {
  EraseProgress();
  absl::FPrintF(stderr, "linalg: %s\n", message);
}

absl::Status PrintResult(absl::string_view text) {
  const auto output = io::OutputFile::Create("-");
  return output.ok() ? (*output)->Write(text) : output.status();
}

std::string FormatBytes(int64_t bytes) {
  static constexpr const char* kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  double amount = bytes;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < std::size(kUnits); ++unit) amount /= 1024;
  return absl::StrFormat("%.*f %s", unit == 0 ? 0 : 1, amount, kUnits[unit]);
}

void ProgressLine::operator()(int64_t done_bytes, int64_t total_bytes) {
  if (total_bytes < kLongTransferBytes || isatty(STDERR_FILENO) == 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (done_bytes >= total_bytes) {
    EraseProgress();
  } else if (now >= next_update_) {
    next_update_ = now + kUpdateInterval;
    progress_is_shown = true;
    absl::FPrintF(stderr, "\rtransferring %3d%%: %10s of %-10s", 100 * done_bytes / total_bytes,
                  FormatBytes(done_bytes), FormatBytes(total_bytes));
  }
}

}  // namespace linalgd::cli
