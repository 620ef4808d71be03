#include "client/src/transport/retry_policy.h"

#include <algorithm>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/convert.h"

namespace linalgd::internal {
namespace {

constexpr char kGone[] = "the session is gone";

bool IsGone(const absl::Status& status) {
  const v1::Reason reason = wire::ToWire(status).reason();
  // A server of version 0.1.0 has only words for its end.
  return reason == v1::REASON_UNKNOWN_SESSION || reason == v1::REASON_SESSION_LOST ||
         absl::StartsWith(status.message(), kGone);
}

// Whether trying again can help.
bool IsTransient(const absl::Status& status) {
  // A broken connection, a stream that a proxy has reset, or a stream that the server has replaced
  // by a late one from a broken connection can show as any of these.
  return !IsGone(status) &&
         (status.ok() || absl::IsUnavailable(status) || absl::IsCancelled(status) ||
          absl::IsInternal(status) || absl::IsUnknown(status) || absl::IsAborted(status));
}

absl::Status ForUser(const absl::Status& failure) {
  return IsGone(failure) ? SessionGone(failure) : failure;
}

}  // namespace

absl::Status SessionGone(const absl::Status& failure) {
  if (absl::StartsWith(failure.message(), kGone)) return {failure.code(), failure.message()};
  return {failure.code(), absl::StrCat(kGone, ", with all that it held: ", failure.message())};
}

absl::Status RetryPolicy::WaitBeforeRetry(const absl::Status& failure, Deadline deadline) {
  using std::chrono::milliseconds;
  if (Clock::now() >= deadline) return connection_->TimedOut();
  if (!IsTransient(failure)) return ForUser(failure);
  if (failures_ > 0) {
    // A proxy can lose the status that ends a stream, but not that of a unary call.
    const absl::Status cause = connection_->RenewSession(deadline);
    if (!IsTransient(cause) && !absl::IsDeadlineExceeded(cause)) return ForUser(cause);
  }
  const std::string& address = connection_->address();
  const auto now = Clock::now();
  if (failures_ == 0) first_failure_ = now;
  // A Unix socket has no network outages: if it does not answer, its server is gone.
  const milliseconds limit =
      address.starts_with("unix:") ? std::min(lease_, milliseconds(500)) : lease_;
  if (now - first_failure_ > limit) {
    return SessionGone(
        absl::UnavailableError(absl::StrCat("linalgd at ", address, " did not answer for ",
                                            limit.count(), " ms (", failure.message(), ")")));
  }
  const milliseconds pause(std::min<int64_t>(int64_t{failures_} * failures_, 100));
  std::this_thread::sleep_until(std::min(now + pause, deadline));
  ++failures_;
  return absl::OkStatus();
}

}  // namespace linalgd::internal
