// A client with nothing but generated stubs, as outside programs have. Messages are in text format.
#pragma once

#include <google/protobuf/text_format.h>
#include <grpcpp/create_channel.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "linalgd/v1/service.grpc.pb.h"
#include "tests/support/matchers.h"

namespace linalgd::test {

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  Must(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

class RawClient {
 public:
  using Stub = v1::LinalgService::Stub;

  // An open op stream.
  struct Stream {
    ~Stream() { context.TryCancel(); }
    // Sends a request, and returns the next response.
    v1::StreamOpsResponse Exchange(const std::string& request);

    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReaderWriter<v1::StreamOpsRequest, v1::StreamOpsResponse>> call;
  };

  explicit RawClient(const std::string& address);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  Stub& stub() { return *stub_; }
  const std::string& session_id() const { return session_id_; }
  // The structured details of the last unary call that failed.
  const v1::Error& last_error() const { return last_error_; }

  // Later calls belong to this session. Before it, each Run has its own.
  v1::OpenSessionResponse Open(const std::string& request = "");

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const std::string& text = "") {
    grpc::ClientContext context;
    Response response;
    const grpc::Status status = (stub().*method)(&context, InSession<Request>(text), &response);
    if (status.ok()) return response;
    return Remember(context, status);
  }

  absl::StatusOr<v1::RunResponse> Run(const std::string& text) { return Call(&Stub::Run, text); }
  // The numbers in the buffer `handle`.
  absl::StatusOr<std::vector<double>> Values(uint64_t handle);
  v1::GetStatusResponse Status() { return Must(Call(&Stub::GetStatus)); }

  // The first request needs `session_id`.
  std::unique_ptr<Stream> StreamOps();
  absl::Status Write(uint64_t transfer, int64_t offset, const std::string& data);
  absl::StatusOr<std::string> Read(uint64_t transfer, int64_t offset, int64_t size);

  template <typename Request>
  Request InSession(const std::string& text = "") const {
    auto request = Parse<Request>(text);
    if constexpr (requires { request.session_id(); }) {
      if (request.session_id().empty()) request.set_session_id(session_id_);
    }
    return request;
  }

 private:
  absl::Status Remember(const grpc::ClientContext& context, const grpc::Status& status);

  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
  std::string session_id_;
  v1::Error last_error_;
};

}  // namespace linalgd::test
