#include "server/session/session.h"

#include <google/protobuf/arena.h>

#include <utility>

#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

// About the memory that keeping `reply` takes.
size_t Footprint(const v1::Reply& reply) {
  return sizeof(v1::Reply) + sizeof(v1::Result) + reply.ByteSizeLong();
}

// For the outcome of work on the device, where UNAVAILABLE means that the device is lost.
absl::Status MarkIfLost(absl::Status status) {
  if (!absl::IsUnavailable(status)) return status;
  return wire::WithReason(v1::REASON_SESSION_LOST, std::move(status));
}

}  // namespace

Session::Session(core::Device& device, std::unique_ptr<core::Stream> stream, Catalog& catalog,
                 Meter& meter)
    : meter_(meter),
      executor_(std::make_unique<Executor>(device, std::move(stream), catalog, window_, meter)) {}

absl::Status Session::WithTurn(absl::FunctionRef<absl::Status()> check,
                               absl::FunctionRef<absl::Status()> work) {
  if (turns_.size() > kMaxWaitingCalls) {
    return ResourceExhausted(kMaxWaitingCalls, " calls wait in this session, which is the limit");
  }
  using Clock = Meter::Clock;
  const Clock::time_point arrival = Clock::now();
  return turns_.Run(check, [&] {
    LINALGD_RETURN_IF_ERROR(check());
    const Clock::time_point start = Clock::now();
    absl::Status status = work();
    meter_.CountTurn(start - arrival, Clock::now() - start);
    return status;
  });
}

Session::Answer Session::Run(const v1::RunRequest& request, absl::FunctionRef<bool()> abandoned) {
  const auto check = [&] {
    if (closed_) return why_closed_;
    return abandoned() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
  };
  const std::string& id = request.request_id();
  Answer answer;
  const absl::Status status = WithTurn(check, [&] {
    if (id.size() > kMaxRequestIdBytes) {
      return InvalidArgument("request_id has at most ", kMaxRequestIdBytes, " bytes, not ",
                             id.size());
    }
    for (const KeptAnswer& kept : answers_) {
      if (kept.request_id != id) continue;
      answer = kept.answer;
      return absl::OkStatus();
    }
    if (failed_ != 0) {
      return wire::WithReason(v1::REASON_EARLIER_FAILURE,
                              FailedPrecondition("op ", failed_, " of the session's stream failed,",
                                                 " and that is not acknowledged"));
    }
    // A call that may be retried is not left half done.
    RunOps(request, [&] { return id.empty() || closed_ ? check() : absl::OkStatus(); }, answer);
    if (!id.empty()) KeepAnswer(id, answer);
    return absl::OkStatus();
  });
  if (!status.ok()) answer.error = wire::ToWire(status);
  return answer;
}

void Session::RunOps(const v1::RunRequest& request, absl::FunctionRef<absl::Status()> check,
                     Answer& answer) {
  int64_t size = 0;
  for (int i = 0; i < request.ops_size(); ++i) {
    v1::Result& result = *answer.response.add_results();
    absl::Status status = i == 0 ? absl::OkStatus() : check();
    if (status.ok()) status = MarkIfLost(executor_->Execute(request.ops(i), result));
    constexpr int64_t kFraming = 4;
    size += static_cast<int64_t>(result.ByteSizeLong()) + kFraming;
    if (status.ok() && size > wire::kMaxMessageBytes) {
      status =
          ResourceExhausted("the results so far take ", size, " bytes, but an answer may take ",
                            wire::kMaxMessageBytes, "; split the call");
    }
    if (!status.ok()) {
      answer = {.error = wire::ToWire(status, &request.ops(i))};
      answer.error->set_op_index(i);
      return;
    }
  }
  if (const absl::Status status = MarkIfLost(executor_->Synchronize()); !status.ok()) {
    answer = {.error = wire::ToWire(status)};
  }
}

void Session::KeepAnswer(const std::string& request_id, const Answer& answer) {
  answers_.push_back({request_id, answer});
  answer_bytes_ += answer.response.ByteSizeLong();
  while (answers_.size() > kMaxKeptAnswers || answer_bytes_ > kMaxKeptBytes) {
    answer_bytes_ -= answers_.front().answer.response.ByteSizeLong();
    answers_.pop_front();
  }
}

absl::Status Session::Serve(Peer& peer, v1::StreamOpsRequest& request) {
  {
    const MutexLock lock(peer_mutex_);
    if (Peer* const old = std::exchange(peer_, &peer)) old->Disconnect();
  }
  const auto check = [&] {
    if (closed_) return why_closed_;
    const MutexLock lock(peer_mutex_);
    return peer_ == &peer ? absl::OkStatus() : absl::AbortedError("a newer stream has taken over");
  };
  absl::Status status = WithTurn(check, [&] { return RunBatch(peer, request, true); });
  // Parsing a full batch of small ops into this allocates nothing.
  constexpr size_t kArenaBytes = 64 << 10;
  const auto block = std::make_unique_for_overwrite<char[]>(kArenaBytes);
  for (google::protobuf::Arena arena(block.get(), kArenaBytes); status.ok(); arena.Reset()) {
    v1::StreamOpsRequest& next = *request.New(&arena);
    if (!peer.Receive(next)) break;
    status = WithTurn(check, [&] { return RunBatch(peer, next, false); });
  }
  const MutexLock lock(peer_mutex_);
  if (peer_ == &peer) peer_ = nullptr;
  return status;
}

absl::Status Session::RunBatch(Peer& peer, const v1::StreamOpsRequest& request, bool resuming) {
  if (resuming && request.acknowledged_sequence() < forgotten_) {
    return FailedPrecondition("the reply to op ", forgotten_,
                              " is no longer kept, but acknowledged_sequence is ",
                              request.acknowledged_sequence());
  }
  const uint64_t first = request.first_sequence();
  if (!request.ops().empty() && (first == 0 || first > accepted_ + 1)) {
    return InvalidArgument("first_sequence must be 1 to ", accepted_ + 1, ", not ", first);
  }
  while (!replies_.empty() && replies_.front().sequence() <= request.acknowledged_sequence()) {
    ForgetOldestReply();
  }
  if (resuming) SendReplies(peer, replies_.size());

  size_t unsent = 0;
  size_t sent_bytes = reply_bytes_;
  for (uint64_t i = accepted_ + 1 - first; i < static_cast<uint64_t>(request.ops_size()); ++i) {
    if (closed_) return why_closed_;
    unsent += RunStreamed(request.ops(static_cast<int>(i))) ? 1 : 0;
    if (reply_bytes_ - sent_bytes > wire::kMaxChunkBytes) {
      SendReplies(peer, std::exchange(unsent, 0));
      sent_bytes = reply_bytes_;
    }
  }
  if (unsent > 0 || request.confirm()) SendReplies(peer, unsent);
  return absl::OkStatus();
}

bool Session::RunStreamed(const v1::Op& op) {
  ++accepted_;
  if (op.has_acknowledge_error()) failed_ = 0;
  if (failed_ != 0 && !op.has_free()) return false;
  scratch_.Clear();
  const absl::Status status = MarkIfLost(executor_->Execute(op, scratch_));
  if (failed_ != 0 || (status.ok() && !op.reply() && !scratch_.has_tensor())) return false;

  v1::Reply& reply = replies_.emplace_back();
  reply.set_sequence(accepted_);
  if (status.ok()) {
    reply.mutable_result()->Swap(&scratch_);
  } else {
    *reply.mutable_error() = wire::ToWire(status, &op);
    failed_ = accepted_;
  }
  reply_bytes_ += Footprint(reply);
  return true;
}

void Session::SendReplies(Peer& peer, size_t count) {
  // A send that fails needs no handling: the replies are kept, and the next Receive fails too.
  v1::StreamOpsResponse response;
  int64_t size = 0;
  for (size_t i = replies_.size() - count; i < replies_.size(); ++i) {
    const auto reply_size = static_cast<int64_t>(replies_[i].ByteSizeLong()) + 4;
    if (size > 0 && size + reply_size > wire::kMaxResultBytes) {
      response.set_accepted_sequence(replies_[i].sequence() - 1);
      peer.Send(response);
      response.Clear();
      size = 0;
    }
    size += reply_size;
    *response.add_replies() = replies_[i];
  }
  response.set_accepted_sequence(accepted_);
  peer.Send(response);
  while (reply_bytes_ > kMaxKeptBytes && replies_.size() > 1) ForgetOldestReply();
}

void Session::ForgetOldestReply() {
  forgotten_ = replies_.front().sequence();
  reply_bytes_ -= Footprint(replies_.front());
  replies_.pop_front();
}

absl::Status Session::Write(uint64_t transfer, int64_t offset, absl::Span<const std::byte> chunk) {
  const absl::Status status = window_.Write(transfer, offset, chunk);
  return closed_ ? why_closed_ : MarkIfLost(status);
}

absl::Status Session::Read(uint64_t transfer, int64_t offset, absl::Span<std::byte> chunk) {
  const absl::Status status = window_.Read(transfer, offset, chunk);
  return closed_ ? why_closed_ : MarkIfLost(status);
}

void Session::Close(const absl::Status& reason) {
  why_closed_ = reason;
  closed_ = true;
  {
    const MutexLock lock(peer_mutex_);
    if (peer_ != nullptr) peer_->Disconnect();
  }
  const auto free_all = [&] {
    executor_.reset();
    return absl::OkStatus();
  };
  turns_.Run([] { return absl::OkStatus(); }, free_all).IgnoreError();
}

}  // namespace linalgd::server
