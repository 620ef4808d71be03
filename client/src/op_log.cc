#include "client/src/op_log.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"

namespace linalgd::internal {
namespace {

// An op's cost is its size in bytes plus this, which stands for its memory and time on the server.
constexpr size_t kOpCost = 1 << 10;
// A batch of 128 small ops makes a message's cost small beside theirs.
constexpr size_t kBatchCost = 128 * kOpCost;
// The client blocks while this much is unconfirmed, which bounds the log.
constexpr size_t kWindowCost = 8 << 20;
constexpr size_t kMaxFreesPerOp = 4096;

}  // namespace

OpLog::OpLog(Connection& connection, const v1::OpenSessionResponse& session)
    : connection_(connection),
      session_id_(session.session_id()),
      retry_(connection, std::chrono::milliseconds(session.lease_ms())) {}

absl::Status OpLog::Queue(absl::FunctionRef<void(v1::Op&)> build, Deadline deadline) {
  if (batch_cost_ >= kBatchCost || unconfirmed_cost_ > kWindowCost || !status_.ok()) {
    LINALGD_RETURN_IF_ERROR(Flush(deadline));
  }
  build(*batch_.add_ops());
  Commit(ThisCaller());
  return absl::OkStatus();
}

void OpLog::Free(absl::Span<const uint64_t> handles) {
  for (size_t i = 0; status_.ok() && i < handles.size(); i += kMaxFreesPerOp) {
    const auto some = handles.subspan(i, kMaxFreesPerOp);
    // Many frees would make too large a message.
    if (i > 0) Seal();
    batch_.add_ops()->mutable_free()->mutable_handles()->Assign(some.begin(), some.end());
    Commit(kNoCaller);
  }
}

absl::StatusOr<v1::Result> OpLog::Call(const v1::Op& op, Deadline deadline) {
  LINALGD_RETURN_IF_ERROR(status_);
  const Caller caller = ThisCaller();
  result_.reset();
  // The op goes again if it was skipped for a failure that concerns other threads only.
  while (!result_) {
    LINALGD_RETURN_IF_ERROR(failures_.Take(caller));
    v1::Op& added = *batch_.add_ops() = op;
    added.set_reply(true);
    if (!Commit(caller)) continue;
    awaited_ = next_sequence_ + batch_.ops_size() - 1;
    absl::Status status = Flush(deadline);
    while (status.ok() && awaited_ != 0) status = Receive(deadline);
    if (std::exchange(awaited_, 0) != 0 || !status_.ok()) return status;
  }
  if (op.has_synchronize()) LINALGD_RETURN_IF_ERROR(failures_.TakeForEndedThread());
  return *std::move(result_);
}

bool OpLog::Commit(Caller caller) {
  const v1::Op& op = *batch_.ops().rbegin();
  if (caller != kNoCaller && !failures_.empty() && failures_.Skips(op, caller)) {
    batch_.mutable_ops()->RemoveLast();
    return false;
  }
  batch_cost_ += kOpCost + op.ByteSizeLong();
  callers_.push_back(caller);
  return true;
}

void OpLog::Seal() {
  if (batch_.ops().empty()) return;
  const size_t cost = std::exchange(batch_cost_, 0);
  unconfirmed_cost_ += cost;
  cost_since_confirm_ += cost;
  if (cost_since_confirm_ >= kWindowCost / 4) {
    batch_.set_confirm(true);
    cost_since_confirm_ = 0;
  }
  batch_.set_first_sequence(next_sequence_);
  next_sequence_ += batch_.ops_size();
  unconfirmed_.push_back({std::exchange(batch_, {}), cost});
  ++unsent_;
}

absl::Status OpLog::Flush(Deadline deadline) {
  LINALGD_RETURN_IF_ERROR(status_);
  Seal();
  if (unconfirmed_.empty()) return absl::OkStatus();
  if (stream_) stream_->set_deadline(deadline);
  if (!stream_ || !SendUnsent()) LINALGD_RETURN_IF_ERROR(Resume(deadline));
  while (unconfirmed_cost_ > kWindowCost) LINALGD_RETURN_IF_ERROR(Receive(deadline));
  return absl::OkStatus();
}

bool OpLog::SendUnsent() {
  for (; unsent_ > 0; --unsent_) {
    v1::StreamOpsRequest& request = unconfirmed_[unconfirmed_.size() - unsent_].request;
    request.set_acknowledged_sequence(accepted_);
    if (!stream_->Send(request)) return false;
  }
  return true;
}

absl::Status OpLog::Receive(Deadline deadline) {
  v1::StreamOpsResponse response;
  if (!stream_->Receive(response)) return Resume(deadline);
  HandleResponse(response);
  return absl::OkStatus();
}

void OpLog::HandleResponse(v1::StreamOpsResponse& response) {
  after_last_answer_ = connection_.NewDeadline();
  for (v1::Reply& reply : *response.mutable_replies()) {
    if (reply.sequence() <= accepted_ || reply.sequence() >= next_sequence_) continue;
    if (reply.has_error()) {
      HandleFailure(reply);
    } else if (reply.sequence() == awaited_) {
      result_ = std::move(*reply.mutable_result());
      awaited_ = 0;
    } else {
      // These were attached for a caller who has stopped waiting.
      std::vector<uint64_t> handles;
      for (const v1::Object& object : reply.result().objects()) handles.push_back(object.handle());
      Free(handles);
    }
  }
  for (; accepted_ < std::min(response.accepted_sequence(), next_sequence_ - 1); ++accepted_) {
    callers_.pop_front();
  }
  for (; !unconfirmed_.empty(); unconfirmed_.pop_front()) {
    const auto& [request, cost] = unconfirmed_.front();
    if (request.first_sequence() + request.ops_size() - 1 > accepted_) break;
    unconfirmed_cost_ -= cost;
    // Not sooner, since an op before the free may still have to be explained.
    for (const v1::Op& op : request.ops()) {
      if (op.has_free()) failures_.Forget(op.free().handles());
    }
  }
  unsent_ = std::min(unsent_, unconfirmed_.size());
}

void OpLog::HandleFailure(const v1::Reply& reply) {
  // The server skips every op so far, and runs those after the acknowledgement.
  std::string cause;
  const auto note_lost = [&](const v1::StreamOpsRequest& request, uint64_t sequence) {
    for (const v1::Op& op : request.ops()) {
      if (sequence == reply.sequence()) {
        cause = failures_.Fail(op, callers_[sequence - accepted_ - 1], reply.error());
      } else if (sequence > reply.sequence() && sequence != awaited_) {
        failures_.Skip(op, callers_[sequence - accepted_ - 1], cause);
      }
      ++sequence;
    }
  };
  for (const Sent& sent : unconfirmed_) note_lost(sent.request, sent.request.first_sequence());
  note_lost(batch_, next_sequence_);
  awaited_ = 0;
  batch_.add_ops()->mutable_acknowledge_error();
  Commit(kNoCaller);
}

absl::Status OpLog::Resume(Deadline deadline) {
  do {
    if (!stream_) continue;
    const absl::Status failure = std::exchange(stream_, nullptr)->Finish();
    unsent_ = unconfirmed_.size();
    absl::Status status = retry_.WaitBeforeRetry(failure, deadline);
    if (status.ok()) continue;
    if (absl::IsDeadlineExceeded(status) && Clock::now() >= deadline) return status;
    // Nobody can tell any more which of the ops have run.
    End(SessionGone(status));
    return status_;
  } while (!TryResume(deadline));
  return absl::OkStatus();
}

bool OpLog::TryResume(Deadline deadline) {
  stream_ = connection_.StreamOps(deadline);
  v1::StreamOpsRequest opening;
  opening.set_session_id(session_id_);
  opening.set_acknowledged_sequence(accepted_);
  v1::StreamOpsResponse response;
  if (!stream_->Send(opening) || !stream_->Receive(response)) return false;
  retry_.Reset();
  HandleResponse(response);
  return SendUnsent();
}

void OpLog::Close() { End(FailedPrecondition("the session is closed")); }

void OpLog::End(absl::Status status) {
  status_ = std::move(status);
  stream_.reset();
  batch_.Clear();
  unconfirmed_.clear();
  callers_.clear();
  unsent_ = 0;
}

}  // namespace linalgd::internal
