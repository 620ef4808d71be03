#include "client/src/transport/raw_call.h"

#include <grpcpp/channel.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>

#include "core/sync/mutex.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd::internal {

struct RawCall::State {
  // Waits for the step in progress, if there is one.
  void Drain() {
    queue.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
    }
  }

  // Outlives the context's own reference, whose release inside gRPC ThreadSanitizer cannot see.
  std::shared_ptr<grpc::Channel> channel;
  grpc::CompletionQueue queue;
  std::unique_ptr<grpc::ClientContext> context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
  grpc::ByteBuffer received;
  grpc::Status status;
};

RawCall::RawCall(const std::shared_ptr<grpc::Channel>& channel, const std::string& method,
                 std::unique_ptr<grpc::ClientContext> context, Deadline deadline)
    : state_(std::make_unique<State>()), deadline_(deadline) {
  state_->channel = channel;
  state_->context = std::move(context);
  state_->call = grpc::GenericStub(channel).PrepareCall(
      state_->context.get(), "/linalgd.v1.LinalgService/" + method, &state_->queue);
  state_->call->StartCall(state_.get());
  // If it did not start, the next step fails too.
  Wait();
}

RawCall::~RawCall() {
  state_->context->TryCancel();
  if (timed_out_) {
    Abandon(std::move(state_));
  } else {
    state_->Drain();
  }
}

void RawCall::Abandon(std::unique_ptr<State> state) {
  struct Abandoned {
    Mutex mutex;
    // The thread lives while there are any, and waits for the first.
    std::deque<std::unique_ptr<State>> calls ABSL_GUARDED_BY(mutex);
  };
  // Never destroyed, since the thread may outlive main.
  static auto* const abandoned = new Abandoned;
  const MutexLock lock(abandoned->mutex);
  abandoned->calls.push_back(std::move(state));
  if (abandoned->calls.size() > 1) return;
  std::thread([] {
    MutexLock held(abandoned->mutex);
    for (; !abandoned->calls.empty(); abandoned->calls.pop_front()) {
      std::unique_ptr<State> first = std::move(abandoned->calls.front());
      held.unlock();
      first->Drain();
      first.reset();
      held.lock();
    }
  }).detach();
}

bool RawCall::Wait() {
  void* tag = nullptr;
  bool ok = false;
  if (deadline_ == kNoDeadline) return state_->queue.Next(&tag, &ok) && ok;
  // gRPC's clock is coarser, so it may wake a little early.
  do {
    const auto left = std::chrono::ceil<std::chrono::microseconds>(deadline_ - Clock::now());
    const gpr_timespec until = gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                                            gpr_time_from_micros(left.count(), GPR_TIMESPAN));
    if (state_->queue.AsyncNext(&tag, &ok, until) == grpc::CompletionQueue::GOT_EVENT) return ok;
  } while (Clock::now() < deadline_);
  timed_out_ = true;
  return false;
}

bool RawCall::Send(const grpc::ByteBuffer& message) {
  if (timed_out_) return false;
  state_->call->Write(message, state_.get());
  return Wait();
}

bool RawCall::Receive(grpc::ByteBuffer& message) {
  if (timed_out_) return false;
  state_->call->Read(&state_->received, state_.get());
  if (!Wait()) return false;
  message.Swap(&state_->received);
  state_->received.Clear();
  return true;
}

bool RawCall::ReceiveSoon(grpc::ByteBuffer& message) {
  // On one host, waking a thread takes a quarter of a round trip, and spinning avoids that. Spin
  // only while few threads wait: briefly if the last answer came that quickly, and after an idle
  // period, when everything is slower, for a hundredth of that period.
  constexpr Clock::duration kShortSpin = std::chrono::microseconds(250);
  constexpr Clock::duration kLongestSpin = std::chrono::milliseconds(2);
  static const unsigned max_spinners = std::thread::hardware_concurrency() / 4;
  static std::atomic<unsigned> waiters = 0;

  if (timed_out_) return false;
  const Clock::time_point start = Clock::now();
  const Clock::time_point end =
      start + std::clamp((start - last_answer_) / 100,
                         answers_quickly_ ? kShortSpin : Clock::duration::zero(), kLongestSpin);
  state_->call->Read(&state_->received, state_.get());
  ++waiters;
  void* tag = nullptr;
  bool ok = false;
  bool received = false;
  while (!received && waiters <= max_spinners && Clock::now() < end) {
    received = state_->queue.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
               grpc::CompletionQueue::GOT_EVENT;
  }
  if (!received) ok = Wait();
  --waiters;
  last_answer_ = Clock::now();
  answers_quickly_ = last_answer_ - start < kShortSpin;
  if (ok) message.Swap(&state_->received);
  return ok;
}

void RawCall::CloseSend() {
  if (timed_out_) return;
  state_->call->WritesDone(state_.get());
  Wait();
}

absl::Status RawCall::Finish() {
  // The status comes only after every message has been read.
  for (grpc::ByteBuffer unread; Receive(unread);) {
  }
  if (!timed_out_) {
    state_->call->Finish(&state_->status, state_.get());
    Wait();
  }
  if (timed_out_) return absl::DeadlineExceededError("no answer came in time");
  absl::Status status = FromGrpc(state_->status);
  const auto& trailers = state_->context->GetServerTrailingMetadata();
  const auto found = trailers.find(wire::kErrorKey);
  v1::Error error;
  if (found == trailers.end() ||
      !error.ParseFromArray(found->second.data(), static_cast<int>(found->second.size()))) {
    return status;
  }
  // A proxy's reset can replace the status and leave the trailers. A retry then gets both.
  if (error.code() != static_cast<int>(status.code())) return status;
  const bool gone =
      error.reason() == v1::REASON_UNKNOWN_SESSION || error.reason() == v1::REASON_SESSION_LOST;
  return gone ? wire::WithReason(error.reason(), std::move(status)) : status;
}

}  // namespace linalgd::internal
