#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/support/byte_buffer.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "client/src/transport/deadline.h"

namespace linalgd::internal {

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// A streaming call of LinalgService that blocks as those of a generated stub do. Unlike them it
// takes serialized messages, which may borrow their bytes, and it can spin while it waits.
//
// A step that reaches the deadline ends the call with DEADLINE_EXCEEDED. gRPC may then hold on to
// what was sent for as long as the connection is stuck, so do not lend bytes to such a call.
//
// Not thread-safe.
class RawCall {
 public:
  RawCall(const std::shared_ptr<grpc::Channel>& channel, const std::string& method,
          std::unique_ptr<grpc::ClientContext> context, Deadline deadline);
  // Cancels the call if it is still open.
  ~RawCall();

  // For the steps from now on.
  void set_deadline(Deadline deadline) { deadline_ = deadline; }

  // Each returns false once the call is over.
  bool Send(const grpc::ByteBuffer& message);
  bool Receive(grpc::ByteBuffer& message);
  // The same for an answer that may be only microseconds away.
  bool ReceiveSoon(grpc::ByteBuffer& message);

  // Ends the sending.
  void CloseSend();
  // Drops the messages that are still to come, and tells how the call ended. Call it once.
  // A status that says that the session is gone keeps its reason.
  absl::Status Finish();

 private:
  // All that a step in progress refers to.
  struct State;

  // Waits for the step that was started last, and returns whether it succeeded.
  bool Wait();
  // Leaves a cancelled call to a background thread, which waits until gRPC lets go of it.
  static void Abandon(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
  Deadline deadline_;
  bool timed_out_ = false;
  Clock::time_point last_answer_ = Clock::now();
  bool answers_quickly_ = true;
};

}  // namespace linalgd::internal
