// Calls to any method by its name, which a test can leave open, starve or cancel. Requests are in
// text format. It keeps gRPC's headers from the tests.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "linalgd/client.h"
#include "linalgd/v1/service.pb.h"
#include "tests/support/matchers.h"

namespace grpc {
class Channel;
}

namespace linalgd::test {

inline constexpr absl::StatusCode kUnauthenticated = absl::StatusCode::kUnauthenticated;
inline constexpr absl::StatusCode kUnavailable = absl::StatusCode::kUnavailable;

// The methods of the service, as its descriptor has them.
std::vector<const google::protobuf::MethodDescriptor*> ServiceMethods();

// One call of any kind, with messages as bytes. It is cancelled when it is dropped.
class Call {
 public:
  virtual ~Call() = default;

  // False if the call is over.
  virtual bool Send(const std::string& message) = 0;
  // False also if the server has not taken the message within `timeout`. It is then still on its
  // way, and the next Send waits for it.
  virtual bool SendWithin(const std::string& message, std::chrono::milliseconds timeout) = 0;
  virtual std::optional<std::string> Receive() = 0;
  // Ends the requests, drops the responses that are left, and returns the status.
  virtual absl::Status Finish() = 0;
  // Of the error in the trailers, after Finish.
  virtual v1::Reason reason() const = 0;

  template <typename Message>
  Message Next() {
    const std::optional<std::string> bytes = Receive();
    if (!bytes) Must(Finish());
    Message message;
    Must(bytes && message.ParseFromString(*bytes));
    return message;
  }
};

// A client with a connection of its own.
class Caller {
 public:
  explicit Caller(const ConnectOptions& options);

  // A `method` without a leading slash is one of our service.
  std::unique_ptr<Call> Connect(const std::string& method,
                                std::chrono::milliseconds timeout = std::chrono::minutes(2)) const;
  // The bytes of a request of `method`, with `session_id` filled in.
  std::string Request(const std::string& method, const std::string& text = "") const;
  // Sends one request, and leaves the call open.
  std::unique_ptr<Call> Start(const std::string& method, const std::string& text = "") const;
  absl::Status Try(const std::string& method, const std::string& text = "") const {
    return Start(method, text)->Finish();
  }

  // Sets `session_id`, and returns it.
  std::string OpenSession(const std::string& text = "");
  // Runs one op, which must succeed.
  v1::Result Do(const std::string& op) const;
  // The numbers in the buffer `handle`.
  std::vector<double> Values(uint64_t handle) const;
  v1::GetStatusResponse Status() const { return Start("GetStatus")->Next<v1::GetStatusResponse>(); }
  // "SERVING", "NOT_SERVING", or else why there is no answer.
  std::string Health() const;

  std::string session_id;
  std::multimap<std::string, std::string> metadata;

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace linalgd::test
