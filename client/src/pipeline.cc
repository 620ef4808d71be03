#include "client/src/pipeline.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "client/src/host_bytes.h"
#include "client/src/recording.h"
#include "client/src/transport/bulk.h"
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

// The pipeline whose on_progress this thread is running. Its transfer holds the pipeline's mutex.
thread_local const Pipeline* reporting = nullptr;

absl::Status CheckNotReporting(const Pipeline* pipeline) {
  if (reporting != pipeline) return absl::OkStatus();
  return FailedPrecondition("on_progress may drop arrays, but any other use of its session would",
                            " end the transfer");
}

absl::Status CheckMayWait(const Pipeline* pipeline) {
  if (Recording::Of(*pipeline) == nullptr) return CheckNotReporting(pipeline);
  return FailedPrecondition("this call waits for the server, which it cannot while a program is",
                            " recorded: nothing has a value yet");
}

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

uint64_t Pipeline::NewHandle() {
  const uint64_t handle = ++last_handle_;
  if (Recording* const recording = Recording::Of(*this)) recording->AddHandle(handle);
  return handle;
}

absl::Status Pipeline::Enqueue(Build build) {
  if (Recording* const recording = Recording::Of(*this)) {
    build(*recording->source().add_ops());
    return absl::OkStatus();
  }
  LINALGD_RETURN_IF_ERROR(CheckNotReporting(this));
  const Deadline deadline = connection_->NewDeadline();
  const MutexLock lock(mutex_);
  QueueFrees();
  absl::Status status = log_.Queue(build, log_.Extended(deadline));
  ScheduleFlushOfRest();
  return status;
}

absl::StatusOr<v1::Result> Pipeline::Call(Build build) {
  LINALGD_RETURN_IF_ERROR(CheckMayWait(this));
  const Deadline deadline = connection_->NewDeadline();
  const MutexLock lock(mutex_);
  QueueFrees();
  return CallLocked(build, deadline);
}

absl::StatusOr<v1::Result> Pipeline::CallLocked(Build build, Deadline deadline) {
  v1::Op op;
  build(op);
  absl::StatusOr<v1::Result> result = log_.Call(op, log_.Extended(deadline));
  ScheduleFlushOfRest();
  return result;
}

void Pipeline::Free(uint64_t handle) {
  if (Recording* const recording = Recording::Of(*this)) return recording->Free(handle);
  const MutexLock lock(flusher_mutex_);
  freed_.push_back(handle);
  ScheduleFlush();
}

void Pipeline::QueueFrees() {
  const MutexLock lock(flusher_mutex_);
  log_.Free(freed_);
  freed_.clear();
}

absl::Status Pipeline::Upload(const v1::View& destination, const HostView& source) {
  return Transfer(
      [&](v1::Op& op) { *op.mutable_begin_write()->mutable_destination() = destination; },
      ByteCount(source.dtype, source.shape),
      [&](uint64_t transfer, int lane, int64_t offset, int64_t size) {
        return SendBytes(source, offset, size, [&](int64_t at, absl::Span<const std::byte> bytes) {
          return connection_->Write(lane, transfer, at, bytes);
        });
      });
}

absl::Status Pipeline::Download(const v1::View& source, const MutableHostView& destination) {
  return Transfer([&](v1::Op& op) { *op.mutable_begin_read()->mutable_source() = source; },
                  ByteCount(destination.dtype, destination.shape),
                  [&](uint64_t transfer, int lane, int64_t offset, int64_t size) {
                    return ReceiveBytes(destination, offset, size,
                                        [&](int64_t at, absl::Span<std::byte> room) {
                                          return connection_->Read(lane, transfer, at, room);
                                        });
                  });
}

absl::Status Pipeline::Transfer(Build begin, int64_t size, Move move) {
  LINALGD_RETURN_IF_ERROR(CheckMayWait(this));
  const Deadline deadline = connection_->NewDeadline();
  // Held throughout, since any other op would end the transfer.
  const MutexLock lock(mutex_);
  QueueFrees();
  LINALGD_ASSIGN_OR_RETURN(const v1::Result opened, CallLocked(begin, deadline));
  const auto on_progress = [&](int64_t done, int64_t total) {
    if (!options_.on_progress) return;
    const absl::Cleanup restore = [outer = std::exchange(reporting, this)] { reporting = outer; };
    options_.on_progress(done, total);
  };
  const RetryPolicy retry(*connection_, std::chrono::milliseconds(session_.lease_ms()));
  absl::Status status = MoveInRanges(size, LanesFor(size, options_.max_connections), retry,
                                     on_progress, [&](int lane, int64_t offset, int64_t count) {
                                       return move(opened.transfer_id(), lane, offset, count);
                                     });
  // The retries or the time have run out, so do not wait again. The next op ends the transfer.
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) return status;
  status.Update(
      CallLocked([](v1::Op& op) { op.mutable_end_transfer(); }, connection_->NewDeadline())
          .status());
  return status;
}

void Pipeline::ScheduleFlush() {
  // Waking a thread costs more than an op, so the flusher of a busy session polls instead.
  constexpr int kPolls = 20;
  if (std::exchange(polls_left_, kPolls) == 0) flush_scheduled_.notify_one();
}

void Pipeline::ScheduleFlushOfRest() {
  if (!log_.has_unsent()) return;
  const MutexLock lock(flusher_mutex_);
  ScheduleFlush();
}

void Pipeline::RunFlusher(const std::stop_token& stop) {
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
      connection_->RenewSession(connection_->NewDeadline()).IgnoreError();
      renewal = Clock::now() + interval;
    }
    if (!sleep.For(pause, stop)) return;
    pause = std::min(2 * pause, kLongestPause);
    {
      const MutexLock lock(flusher_mutex_);
      if (polls_left_ == 0) {
        flush_scheduled_.wait_until(
            flusher_mutex_, stop, renewal,
            [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flusher_mutex_) { return polls_left_ > 0; });
        pause = kShortestPause;
        continue;
      }
    }
    // Never wait for a caller, or the lease could run out meanwhile.
    if (!mutex_.try_lock()) continue;
    if (log_.next_sequence() == sequence_at_last_poll) {
      {
        const MutexLock lock(flusher_mutex_);
        --polls_left_;
      }
      QueueFrees();
      log_.Flush(connection_->NewDeadline()).IgnoreError();
      ScheduleFlushOfRest();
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
  // The transfer fails by itself now, and so does every later call.
  if (reporting == this) return;
  const MutexLock lock(mutex_);
  log_.Close();
}

}  // namespace linalgd::internal
