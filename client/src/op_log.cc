#include "client/src/op_log.h"

#include <algorithm>
#include <utility>

#include "client/src/retry_policy.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::internal {
namespace {

// An op's cost is its size in bytes plus this, which stands for its memory and time on the server.
constexpr size_t kOpCost = 1 << 10;
// A batch of 128 small ops makes a message's cost small beside theirs.
constexpr size_t kBatchCost = 128 * kOpCost;
// The client blocks while this much is unconfirmed, which bounds the log.
constexpr size_t kWindowCost = 8 << 20;

}  // namespace

OpLog::OpLog(Connection& connection, const v1::OpenSessionResponse& session)
    : connection_(connection), session_id_(session.session_id()), lease_(session.lease_ms()) {}

absl::Status OpLog::Commit() {
  batch_cost_ += kOpCost + batch_.ops().rbegin()->ByteSizeLong();
  return batch_cost_ >= kBatchCost || !status_.ok() ? Flush() : absl::OkStatus();
}

absl::Status OpLog::Flush() {
  if (!status_.ok()) batch_.Clear();
  if (!has_unsent()) return status_;
  const size_t cost = std::exchange(batch_cost_, 0);
  unconfirmed_cost_ += cost;
  cost_since_confirm_ += cost;
  if (cost_since_confirm_ >= kWindowCost / 4) {
    batch_.set_confirm(true);
    cost_since_confirm_ = 0;
  }
  batch_.set_first_sequence(next_sequence_);
  batch_.set_acknowledged_sequence(accepted_);
  next_sequence_ += batch_.ops_size();
  unconfirmed_.push_back({std::exchange(batch_, {}), cost});

  if (!stream_ || !stream_->Send(unconfirmed_.back().request)) LINALGD_RETURN_IF_ERROR(Resume());
  while (unconfirmed_cost_ > kWindowCost) LINALGD_RETURN_IF_ERROR(Receive());
  return absl::OkStatus();
}

absl::StatusOr<v1::Result> OpLog::Await() {
  batch_.mutable_ops()->rbegin()->set_reply(true);
  LINALGD_RETURN_IF_ERROR(Flush());
  while (!reply_) LINALGD_RETURN_IF_ERROR(Receive());
  v1::Reply reply = *std::exchange(reply_, std::nullopt);
  if (!reply.has_error()) return std::move(*reply.mutable_result());
  Add().mutable_acknowledge_error();
  return wire::FromWire(reply.error());
}

absl::Status OpLog::Receive() {
  v1::StreamOpsResponse response;
  if (!stream_->Receive(response)) return Resume();
  HandleResponse(response);
  return absl::OkStatus();
}

void OpLog::HandleResponse(v1::StreamOpsResponse& response) {
  for (v1::Reply& reply : *response.mutable_replies()) reply_ = std::move(reply);
  accepted_ = std::max(accepted_, response.accepted_sequence());
  for (; !unconfirmed_.empty(); unconfirmed_.pop_front()) {
    const auto& [request, cost] = unconfirmed_.front();
    if (request.first_sequence() + request.ops_size() - 1 > accepted_) break;
    unconfirmed_cost_ -= cost;
  }
}

absl::Status OpLog::Resume() {
  RetryPolicy retry(connection_, lease_);
  do {
    if (stream_) status_ = retry.WaitBeforeRetry(stream_->Finish());
  } while (status_.ok() && !TryResume());
  if (!status_.ok()) stream_.reset();
  return status_;
}

bool OpLog::TryResume() {
  stream_ = connection_.StreamOps();
  v1::StreamOpsRequest opening;
  opening.set_session_id(session_id_);
  opening.set_acknowledged_sequence(accepted_);
  v1::StreamOpsResponse response;
  if (!stream_->Send(opening) || !stream_->Receive(response)) return false;
  HandleResponse(response);
  return std::all_of(unconfirmed_.begin(), unconfirmed_.end(), [&](Sent& sent) {
    sent.request.set_acknowledged_sequence(accepted_);
    return stream_->Send(sent.request);
  });
}

void OpLog::Close() {
  status_ = FailedPrecondition("the session is closed");
  stream_.reset();
  batch_.Clear();
  unconfirmed_.clear();
}

}  // namespace linalgd::internal
