#include "client/src/pipeline.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/src/bulk.h"
#include "core/array/status_macros.h"

namespace linalgd::internal {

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
      attendant_([this](const std::stop_token& stop) { Attend(stop); }) {}

absl::Status Pipeline::Enqueue(Build build) {
  const std::lock_guard lock(mutex_);
  build(log_.Add());
  Rouse();
  return log_.Commit();
}

absl::StatusOr<v1::Result> Pipeline::Call(Build build) {
  const std::lock_guard lock(mutex_);
  return CallLocked(build);
}

absl::StatusOr<v1::Result> Pipeline::CallLocked(Build build) {
  build(log_.Add());
  absl::StatusOr<v1::Result> result = log_.Await();
  if (log_.has_unsent()) Rouse();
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
  const std::lock_guard lock(mutex_);
  LINALGD_ASSIGN_OR_RETURN(const v1::Result opened, CallLocked(begin));
  const Patience patience(*connection_, std::chrono::milliseconds(session_.lease_ms()));
  absl::Status status =
      MoveInRanges(size, LanesFor(size, options_.max_connections), patience, options_.on_progress,
                   [&](int lane, int64_t offset, int64_t count) {
                     return move(opened.transfer_id(), lane, offset, count);
                   });
  // An unanswering server has had its time.
  if (absl::IsUnavailable(status)) return status;
  status.Update(CallLocked([](v1::Op& op) { op.mutable_end_transfer(); }).status());
  return status;
}

void Pipeline::Rouse() {
  // Waking a thread costs more than an op, so a busy session's attendant only naps.
  constexpr int kNaps = 20;
  if (std::exchange(naps_left_, kNaps) == 0) roused_.notify_one();
}

void Pipeline::Attend(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  // A caller who sends batches itself needs no help, so the naps then grow.
  constexpr std::chrono::milliseconds kShortestNap(1);
  constexpr std::chrono::milliseconds kLongestNap(8);
  std::chrono::milliseconds nap = kShortestNap;
  uint64_t seen = 0;
  std::mutex bed;
  std::unique_lock in_bed(bed);
  std::condition_variable_any alarm;
  const std::chrono::milliseconds interval(session_.lease_ms() / 4 + 1);
  Clock::time_point renewal = Clock::now() + interval;
  while (!stop.stop_requested()) {
    if (Clock::now() >= renewal) {
      // The next call that waits reports a session that is gone.
      connection_->RenewSession().IgnoreError();
      renewal = Clock::now() + interval;
    }
    if (alarm.wait_for(in_bed, stop, nap, [&] { return stop.stop_requested(); })) return;
    nap = std::min(2 * nap, kLongestNap);
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) continue;
    if (naps_left_ == 0) {
      roused_.wait_until(lock, stop, renewal, [&] { return naps_left_ > 0; });
      nap = kShortestNap;
    } else if (log_.next_sequence() == seen) {
      --naps_left_;
      log_.Flush().IgnoreError();
      nap = kShortestNap;
    }
    seen = log_.next_sequence();
  }
}

void Pipeline::Close() {
  attendant_.request_stop();
  // First, so that an attendant who waits for a busy server is let go. If this fails, the lease
  // ends the session.
  connection_->CloseSession().IgnoreError();
  attendant_.join();
  const std::lock_guard lock(mutex_);
  log_.Close();
}

}  // namespace linalgd::internal
