#include "client/src/patience.h"

#include <algorithm>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace linalgd::internal {
namespace {

constexpr char kGone[] = "the session is gone";

}  // namespace

absl::Status Patience::After(const absl::Status& failure) {
  using std::chrono::milliseconds;
  // A server that stops, or has lost its device, says so itself.
  if (absl::StartsWith(failure.message(), kGone)) return failure;
  // A connection that breaks, or a proxy that resets the stream, can show as any of these.
  if (!failure.ok() && !absl::IsUnavailable(failure) && !absl::IsCancelled(failure) &&
      !absl::IsInternal(failure) && !absl::IsUnknown(failure)) {
    return failure;
  }
  const auto now = std::chrono::steady_clock::now();
  if (failures_ == 0) since_ = now;
  // No network lies before a Unix socket, so one that does not answer has lost its server.
  const milliseconds limit =
      address_.starts_with("unix:") ? std::min(lease_, milliseconds(500)) : lease_;
  if (now - since_ > limit) {
    return absl::UnavailableError(absl::StrCat(kGone, ", with all that it held: linalgd at ",
                                               address_, " did not answer for ", limit.count(),
                                               " ms (", failure.message(), ")"));
  }
  std::this_thread::sleep_for(milliseconds(std::min(failures_ * failures_, 100)));
  ++failures_;
  return absl::OkStatus();
}

}  // namespace linalgd::internal
