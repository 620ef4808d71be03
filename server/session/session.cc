#include "server/session/session.h"

#include <google/protobuf/arena.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

// About the memory that keeping `reply` takes.
size_t Footprint(const v1::Reply& reply) {
  return sizeof(v1::Reply) + sizeof(v1::Result) + reply.ByteSizeLong();
}

absl::Status Cancelled() { return absl::CancelledError("the call was cancelled"); }

// For the outcome of work on the device, where UNAVAILABLE means that the device is lost.
absl::Status MarkIfLost(absl::Status status) {
  if (!absl::IsUnavailable(status)) return status;
  return wire::WithReason(v1::REASON_SESSION_LOST, std::move(status));
}

}  // namespace

Session::Session(core::Device& device, std::unique_ptr<core::Stream> stream, Catalog& catalog,
                 Meter& meter, const std::optional<Sharing>& sharing)
    : meter_(meter),
      device_time_(sharing ? sharing->time : std::make_shared<DeviceTime>()),
      executor_(std::make_unique<Executor>(
          device, std::move(stream), catalog, window_, meter, sharing,
          // An op of a stream has been accepted, so it runs even if its peer leaves.
          [this] { return check_run_ != nullptr ? (*check_run_)() : CheckOpen(); })) {}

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
    busy_since_.store(start, std::memory_order_relaxed);
    const absl::Cleanup end = [&] {
      busy_since_.store(Clock::time_point::max(), std::memory_order_relaxed);
      meter_.CountTurn(start - arrival, Clock::now() - start);
    };
    return work();
  });
}

Session::Answer Session::Run(const v1::RunRequest& request, absl::FunctionRef<bool()> abandoned) {
  const auto check = [&] {
    LINALGD_RETURN_IF_ERROR(CheckOpen());
    return abandoned() ? Cancelled() : absl::OkStatus();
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
    if (!id.empty()) ReserveAnswer(id);
    // A call that may be retried is not left half done.
    RunOps(request, [&] { return id.empty() || closed_ ? check() : absl::OkStatus(); }, answer);
    if (!id.empty()) KeepAnswer(answer);
    return absl::OkStatus();
  });
  if (!status.ok()) answer.error = wire::ToWire(status);
  return answer;
}

void Session::RunOps(const v1::RunRequest& request, absl::FunctionRef<absl::Status()> check,
                     Answer& answer) {
  check_run_ = &check;
  const absl::Cleanup forget = [&] { check_run_ = nullptr; };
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

void Session::ReserveAnswer(const std::string& request_id) {
  answers_.push_back({request_id, {.error = wire::ToWire(HostOutOfMemory())}});
}

void Session::KeepAnswer(Answer answer) {
  answer_bytes_ += answer.response.ByteSizeLong();
  answers_.back().answer = std::move(answer);
  while (answers_.size() > kMaxKeptAnswers || answer_bytes_ > kMaxKeptBytes) {
    answer_bytes_ -= answers_.front().answer.response.ByteSizeLong();
    answers_.pop_front();
  }
}

absl::Status Session::Serve(Peer& peer, v1::StreamOpsRequest& request) {
  has_streamed_ = true;
  const absl::Cleanup leave = [&] {
    const MutexLock lock(peer_mutex_);
    if (peer_ == &peer) peer_ = nullptr;
  };
  {
    const MutexLock lock(peer_mutex_);
    if (Peer* const old = std::exchange(peer_, &peer)) old->Disconnect();
  }
  const auto check = [&] {
    LINALGD_RETURN_IF_ERROR(CheckOpen());
    const bool has_left = peer.HasLeft();
    const MutexLock lock(peer_mutex_);
    if (peer_ != &peer) return absl::AbortedError("a newer stream has taken over");
    return has_left ? Cancelled() : absl::OkStatus();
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
  return status;
}

absl::Status Session::RunBatch(Peer& peer, const v1::StreamOpsRequest& request, bool resuming) {
  if (unreported_) KeepReply(nullptr);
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
    LINALGD_RETURN_IF_ERROR(CheckOpen());
    if (peer.HasLeft()) return Cancelled();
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
  absl::Status status = executor_->Execute(op, scratch_);
  const bool has_tensor =
      scratch_.has_tensor() || std::ranges::any_of(scratch_.results(), &v1::Result::has_tensor);
  if (failed_ != 0 || (status.ok() && !op.reply() && !has_tensor)) return false;
  if (!status.ok()) failed_ = accepted_;
  unreported_ = std::move(status);
  KeepReply(&op);
  return true;
}

void Session::KeepReply(const v1::Op* op) {
  v1::Reply reply;
  reply.set_sequence(accepted_);
  // A oneof's mutable_ accessor would leave a wild pointer in it if its allocation failed.
  if (unreported_->ok()) {
    reply.set_allocated_result(new v1::Result);
  } else {
    reply.set_allocated_error(new v1::Error(wire::ToWire(MarkIfLost(*unreported_), op)));
  }
  v1::Reply& kept = replies_.emplace_back(std::move(reply));
  // Nothing allocates from here on.
  if (kept.has_result()) kept.mutable_result()->Swap(&scratch_);
  reply_bytes_ += Footprint(kept);
  unreported_.reset();
}

void Session::SendReplies(Peer& peer, size_t count) {
  // Only on an arena is a message safe to drop after an allocation has failed within a copy.
  google::protobuf::Arena arena;
  v1::StreamOpsResponse& response = *v1::StreamOpsResponse::default_instance().New(&arena);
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
  // A send that fails needs no handling: the replies are kept, and the next Receive fails too.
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
