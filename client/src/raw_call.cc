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
  // Waking a thread is a quarter of a round trip on one host. Spinning saves that, so it is done
  // while cores are plentiful: if the last answer came within a short spin, and after a pause, when
  // everything is slower, for a hundredth of that pause.
  constexpr Clock::duration kShortSpin = std::chrono::microseconds(250);
  constexpr Clock::duration kLongestSpin = std::chrono::milliseconds(2);
  static const unsigned most_spinners = std::thread::hardware_concurrency() / 4;
  static std::atomic<unsigned> waiters = 0;

  const Clock::time_point start = Clock::now();
  const Clock::time_point end =
      start + std::clamp((start - last_answer_) / 100,
                         answers_quickly_ ? kShortSpin : Clock::duration::zero(), kLongestSpin);
  call_->Read(&message, this);
  ++waiters;
  void* tag = nullptr;
  bool ok = false;
  bool came = false;
  while (!came && waiters <= most_spinners && Clock::now() < end) {
    came = queue_.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
           grpc::CompletionQueue::GOT_EVENT;
  }
  if (!came) ok = Wait();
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
