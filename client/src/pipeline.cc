#include "client/src/pipeline.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/src/bulk.h"
#include "core/array/status_macros.h"

namespace linalgd::internal {
namespace {

// A sleep that a stop request ends early.
class InterruptibleSleep {
 public:
  // False if a stop was requested.
  bool For(std::chrono::milliseconds duration, const std::stop_token& stop) {
    const MutexLock lock(mutex_);
    return !stopped_.wait_for(mutex_, stop, duration, [&] { return stop.stop_requested(); });
  }

 private:
  Mutex mutex_;  // Guards nothing: a condition variable needs one.
  std::condition_variable_any stopped_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Pipeline>> Pipeline::Open(const ConnectOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(auto connection, Connection::To(options));
  LINALGD_ASSIGN_OR_RETURN(v1::OpenSessionResponse session, connection->OpenSession(options));
  return std::make_shared<Pipeline>(std::move(connection), std::move(session), options);
}

Pipeline::Pipeline(std::unique_ptr<Connection> connection, v1::OpenSessionResponse session,
                   ConnectOptions options)
    : connection_(std::move(connection)),
      session_(std::move(session)),
      options_(std::move(options)),
      log_(*connection_, session_),
      flusher_([this](const std::stop_token& stop) { RunFlusher(stop); }) {}

absl::Status Pipeline::Enqueue(Build build) {
  const MutexLock lock(mutex_);
  build(log_.Add());
  ScheduleFlush();
  return log_.Commit();
}

absl::StatusOr<v1::Result> Pipeline::Call(Build build) {
  const MutexLock lock(mutex_);
  return CallLocked(build);
}

absl::StatusOr<v1::Result> Pipeline::CallLocked(Build build) {
  build(log_.Add());
  absl::StatusOr<v1::Result> result = log_.Await();
  if (log_.has_unsent()) ScheduleFlush();
  return result;
}

absl::Status Pipeline::Upload(const v1::View& destination, absl::Span<const std::byte> bytes) {
  return Transfer(
      [&](v1::Op& op) { *op.mutable_begin_write()->mutable_destination() = destination; },
      std::ssize(bytes),
      [&](uint64_t transfer, int lane, int64_t offset, int64_t size) {
        return connection_->Write(lane, transfer, offset, bytes.subspan(offset, size));
      });
}

absl::Status Pipeline::Download(const v1::View& source, absl::Span<std::byte> bytes) {
  return Transfer([&](v1::Op& op) { *op.mutable_begin_read()->mutable_source() = source; },
                  std::ssize(bytes),
                  [&](uint64_t transfer, int lane, int64_t offset, int64_t size) {
                    return connection_->Read(lane, transfer, offset, bytes.subspan(offset, size));
                  });
}

absl::Status Pipeline::Transfer(Build begin, int64_t size, Move move) {
  // Held throughout, since any other op would end the transfer.
  const MutexLock lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(const v1::Result opened, CallLocked(begin));
  const RetryPolicy retry(*connection_, std::chrono::milliseconds(session_.lease_ms()));
  absl::Status status =
      MoveInRanges(size, LanesFor(size, options_.max_connections), retry, options_.on_progress,
                   [&](int lane, int64_t offset, int64_t count) {
                     return move(opened.transfer_id(), lane, offset, count);
                   });
  // The retries have run out, so do not wait for this server again.
  if (absl::IsUnavailable(status)) return status;
  status.Update(CallLocked([](v1::Op& op) { op.mutable_end_transfer(); }).status());
  return status;
}

void Pipeline::ScheduleFlush() {
  // Waking a thread costs more than an op, so the flusher of a busy session polls instead.
  constexpr int kPolls = 20;
  if (std::exchange(polls_left_, kPolls) == 0) flush_scheduled_.notify_one();
}

void Pipeline::RunFlusher(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  // The pause between polls grows while a caller sends the batches itself.
  constexpr std::chrono::milliseconds kShortestPause(1);
  constexpr std::chrono::milliseconds kLongestPause(8);
  std::chrono::milliseconds pause = kShortestPause;
  uint64_t sequence_at_last_poll = 0;
  InterruptibleSleep sleep;
  const std::chrono::milliseconds interval(session_.lease_ms() / 4 + 1);
  Clock::time_point renewal = Clock::now() + interval;
  while (!stop.stop_requested()) {
    if (Clock::now() >= renewal) {
      // The next call that waits reports a session that is gone.
      connection_->RenewSession().IgnoreError();
      renewal = Clock::now() + interval;
    }
    if (!sleep.For(pause, stop)) return;
    pause = std::min(2 * pause, kLongestPause);
    // Never wait for a caller, or the lease could run out meanwhile.
    if (!mutex_.try_lock()) continue;
    if (polls_left_ == 0) {
      flush_scheduled_.wait_until(
          mutex_, stop, renewal,
          [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return polls_left_ > 0; });
      pause = kShortestPause;
    } else if (log_.next_sequence() == sequence_at_last_poll) {
      --polls_left_;
      log_.Flush().IgnoreError();
      pause = kShortestPause;
    }
    sequence_at_last_poll = log_.next_sequence();
    mutex_.unlock();
  }
}

void Pipeline::Close() {
  if (closed_.test_and_set()) return;
  flusher_.request_stop();
  // First, so that a flusher that waits for a busy server returns. If this fails, the lease
  // ends the session.
  connection_->CloseSession().IgnoreError();
  flusher_.join();
  const MutexLock lock(mutex_);
  log_.Close();
}

}  // namespace linalgd::internal
