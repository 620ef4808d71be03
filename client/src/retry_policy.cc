#include "client/src/retry_policy.h"

#include <algorithm>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace linalgd::internal {
namespace {

constexpr char kGone[] = "the session is gone";

// Whether trying again can help.
bool IsTransient(const absl::Status& status) {
  // A server that stops, or has lost its device, says so itself.
  if (absl::StartsWith(status.message(), kGone)) return false;
  // A connection that breaks, or a proxy that resets the stream, can show as any of these.
  return status.ok() || absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsInternal(status) || absl::IsUnknown(status);
}

}  // namespace

absl::Status RetryPolicy::WaitBeforeRetry(const absl::Status& failure) {
  using std::chrono::milliseconds;
  if (!IsTransient(failure)) return failure;
  if (failures_ > 0) {
    // A proxy can lose the status that ends a stream, but not that of a unary call.
    absl::Status cause = connection_->RenewSession();
    if (!IsTransient(cause) && !absl::IsDeadlineExceeded(cause)) return cause;
  }
  const std::string& address = connection_->address();
  const auto now = std::chrono::steady_clock::now();
  if (failures_ == 0) first_failure_ = now;
  // A Unix socket has no network outages: if it does not answer, its server is gone.
  const milliseconds limit =
      address.starts_with("unix:") ? std::min(lease_, milliseconds(500)) : lease_;
  if (now - first_failure_ > limit) {
    return absl::UnavailableError(absl::StrCat(kGone, ", with all that it held: linalgd at ",
                                               address, " did not answer for ", limit.count(),
                                               " ms (", failure.message(), ")"));
  }
  std::this_thread::sleep_for(milliseconds(std::min(failures_ * failures_, 100)));
  ++failures_;
  return absl::OkStatus();
}

}  // namespace linalgd::internal
