#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/byte_buffer.h>

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/status.h"

namespace linalgd::internal {

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// A streaming call of LinalgService that blocks as those of a generated stub do. Unlike them it
// takes serialized messages, which may borrow their bytes, and it can spin while it waits.
//
// Not thread-safe.
class RawCall {
 public:
  RawCall(const std::shared_ptr<grpc::Channel>& channel, const std::string& method,
          std::unique_ptr<grpc::ClientContext> context);
  // Cancels the call if it is still open.
  ~RawCall();

  // Each returns false once the call is over.
  bool Send(const grpc::ByteBuffer& message);
  bool Receive(grpc::ByteBuffer& message);
  // The same for an answer that may be only microseconds away.
  bool ReceiveSoon(grpc::ByteBuffer& message);

  // Ends the sending.
  void CloseSend();
  // Drops the messages that are still to come, and tells how the call ended. Call it once.
  absl::Status Finish();

 private:
  using Clock = std::chrono::steady_clock;

  // Waits for the step that was started last, and returns whether it succeeded.
  bool Wait();

  grpc::CompletionQueue queue_;
  const std::unique_ptr<grpc::ClientContext> context_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  Clock::time_point last_answer_ = Clock::now();
  bool answers_quickly_ = true;
};

}  // namespace linalgd::internal
