#include "client/src/raw_call.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

namespace linalgd::internal {

RawCall::RawCall(const std::shared_ptr<grpc::Channel>& channel, const std::string& method,
                 std::unique_ptr<grpc::ClientContext> context)
    : context_(std::move(context)),
      call_(grpc::GenericStub(channel).PrepareCall(
          context_.get(), "/linalgd.v1.LinalgService/" + method, &queue_)) {
  call_->StartCall(this);
  // If it did not start, the next step fails too.
  Wait();
}

RawCall::~RawCall() {
  context_->TryCancel();
  queue_.Shutdown();
  Wait();
}

bool RawCall::Wait() {
  void* tag = nullptr;
  bool ok = false;
  return queue_.Next(&tag, &ok) && ok;
}

bool RawCall::Send(const grpc::ByteBuffer& message) {
  call_->Write(message, this);
  return Wait();
}

bool RawCall::Receive(grpc::ByteBuffer& message) {
  call_->Read(&message, this);
  return Wait();
}

bool RawCall::ReceiveSoon(grpc::ByteBuffer& message) {
  // On one host, waking a thread takes a quarter of a round trip, and spinning avoids that. Spin
  // only while few threads wait: briefly if the last answer came that quickly, and after an idle
  // period, when everything is slower, for a hundredth of that period.
  constexpr Clock::duration kShortSpin = std::chrono::microseconds(250);
  constexpr Clock::duration kLongestSpin = std::chrono::milliseconds(2);
  static const unsigned max_spinners = std::thread::hardware_concurrency() / 4;
  static std::atomic<unsigned> waiters = 0;

  const Clock::time_point start = Clock::now();
  const Clock::time_point end =
      start + std::clamp((start - last_answer_) / 100,
                         answers_quickly_ ? kShortSpin : Clock::duration::zero(), kLongestSpin);
  call_->Read(&message, this);
  ++waiters;
  void* tag = nullptr;
  bool ok = false;
  bool received = false;
  while (!received && waiters <= max_spinners && Clock::now() < end) {
    received = queue_.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
               grpc::CompletionQueue::GOT_EVENT;
  }
  if (!received) ok = Wait();
  --waiters;
  last_answer_ = Clock::now();
  answers_quickly_ = last_answer_ - start < kShortSpin;
  return ok;
}

void RawCall::CloseSend() {
  call_->WritesDone(this);
  Wait();
}

absl::Status RawCall::Finish() {
  // The status comes only after every message has been read.
  for (grpc::ByteBuffer unread; Receive(unread);) {
  }
  grpc::Status status;
  call_->Finish(&status, this);
  Wait();
  return FromGrpc(status);
}

}  // namespace linalgd::internal
