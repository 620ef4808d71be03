#include "client/src/op_log.h"

#include <algorithm>
#include <utility>

#include "client/src/retry_policy.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::internal {
namespace {

// An op weighs its bytes and this much more, which stands for its memory and its time on the
// server.
constexpr size_t kOpWeight = 1 << 10;
// A batch of 128 small ops makes a message's cost small beside theirs.
constexpr size_t kBatchWeight = 128 * kOpWeight;
constexpr size_t kWindowWeight = 8 << 20;

}  // namespace

OpLog::OpLog(Connection& connection, const v1::OpenSessionResponse& session)
    : connection_(connection), session_id_(session.session_id()), lease_(session.lease_ms()) {}

absl::Status OpLog::Commit() {
  batch_weight_ += kOpWeight + batch_.ops().rbegin()->ByteSizeLong();
  return batch_weight_ >= kBatchWeight || !health_.ok() ? Flush() : absl::OkStatus();
}

absl::Status OpLog::Flush() {
  if (!health_.ok()) batch_.Clear();
  if (!has_unsent()) return health_;
  const size_t weight = std::exchange(batch_weight_, 0);
  unconfirmed_weight_ += weight;
  weight_since_confirm_ += weight;
  if (weight_since_confirm_ >= kWindowWeight / 4) {
    batch_.set_confirm(true);
    weight_since_confirm_ = 0;
  }
  batch_.set_first_sequence(next_sequence_);
  batch_.set_acknowledged_sequence(accepted_);
  next_sequence_ += batch_.ops_size();
  unconfirmed_.push_back({std::exchange(batch_, {}), weight});

  if (!stream_ || !stream_->Send(unconfirmed_.back().request)) LINALGD_RETURN_IF_ERROR(Resume());
  while (unconfirmed_weight_ > kWindowWeight) LINALGD_RETURN_IF_ERROR(Receive());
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
  Absorb(response);
  return absl::OkStatus();
}

void OpLog::Absorb(v1::StreamOpsResponse& response) {
  for (v1::Reply& reply : *response.mutable_replies()) reply_ = std::move(reply);
  accepted_ = std::max(accepted_, response.accepted_sequence());
  for (; !unconfirmed_.empty(); unconfirmed_.pop_front()) {
    const auto& [request, weight] = unconfirmed_.front();
    if (request.first_sequence() + request.ops_size() - 1 > accepted_) break;
    unconfirmed_weight_ -= weight;
  }
}

absl::Status OpLog::Resume() {
  Patience patience(connection_, lease_);
  do {
    if (stream_) health_ = patience.After(stream_->Finish());
  } while (health_.ok() && !TryResume());
  if (!health_.ok()) stream_.reset();
  return health_;
}

bool OpLog::TryResume() {
  stream_ = connection_.StreamOps();
  v1::StreamOpsRequest hello;
  hello.set_session_id(session_id_);
  hello.set_acknowledged_sequence(accepted_);
  v1::StreamOpsResponse response;
  if (!stream_->Send(hello) || !stream_->Receive(response)) return false;
  Absorb(response);
  return std::all_of(unconfirmed_.begin(), unconfirmed_.end(), [&](Sent& sent) {
    sent.request.set_acknowledged_sequence(accepted_);
    return stream_->Send(sent.request);
  });
}

void OpLog::Close() {
  health_ = FailedPrecondition("the session is closed");
  stream_.reset();
  batch_.Clear();
  unconfirmed_.clear();
}

}  // namespace linalgd::internal
