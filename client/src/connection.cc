#include "client/src/connection.h"

#include <grpcpp/channel.h>

#include <array>
#include <cstring>
#include <mutex>
#include <utility>

#include "client/src/channel.h"
#include "core/array/status_macros.h"
#include "linalgd/v1/service.grpc.pb.h"
#include "proto/wire.h"

namespace linalgd::internal {
namespace {

using Stub = v1::LinalgService::Stub;

// For the calls that do no work on the device.
constexpr std::chrono::seconds kControlTimeout(20);

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

class GrpcOpStream final : public OpStream {
 public:
  GrpcOpStream(Stub& stub, std::unique_ptr<grpc::ClientContext> context)
      : context_(std::move(context)), stream_(stub.StreamOps(context_.get())) {}
  ~GrpcOpStream() override { context_->TryCancel(); }

  bool Send(const v1::StreamOpsRequest& request) override { return stream_->Write(request); }
  bool Receive(v1::StreamOpsResponse& response) override { return stream_->Read(&response); }

  absl::Status Finish() override {
    // The status comes only after every message has been read. The server keeps their replies.
    for (v1::StreamOpsResponse unread; stream_->Read(&unread);) {
    }
    return FromGrpc(stream_->Finish());
  }

 private:
  const std::unique_ptr<grpc::ClientContext> context_;
  const std::unique_ptr<grpc::ClientReaderWriter<v1::StreamOpsRequest, v1::StreamOpsResponse>>
      stream_;
};

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(Endpoint endpoint, const std::string& replica) : endpoint_(std::move(endpoint)) {
    session_.set_replica(replica);
  }

  const std::string& address() const override { return endpoint_.address(); }

  absl::StatusOr<v1::ListSessionsResponse> ListSessions() override {
    return Control(&Stub::ListSessions, v1::ListSessionsRequest());
  }

  absl::Status EvictSession(uint64_t number) override {
    v1::EvictSessionRequest request;
    request.set_number(number);
    return Control(&Stub::EvictSession, request).status();
  }

  absl::StatusOr<v1::GetStatusResponse> GetStatus() override {
    return Control(&Stub::GetStatus, v1::GetStatusRequest());
  }

  absl::StatusOr<v1::OpenSessionResponse> OpenSession(const ConnectOptions& options) override {
    v1::OpenSessionRequest request;
    request.set_lease_ms(options.lease.count());
    request.set_device(options.device);
    LINALGD_ASSIGN_OR_RETURN(session_, Control(&Stub::OpenSession, request));
    return session_;
  }

  absl::Status RenewSession() override {
    return Control(&Stub::RenewSession, InSession<v1::RenewSessionRequest>()).status();
  }

  absl::Status CloseSession() override {
    return Control(&Stub::CloseSession, InSession<v1::CloseSessionRequest>()).status();
  }

  std::unique_ptr<OpStream> StreamOps() override {
    return std::make_unique<GrpcOpStream>(Lane(0), NewContext());
  }

  absl::Status Write(int lane, uint64_t transfer, int64_t offset,
                     absl::Span<const std::byte> bytes) override {
    const auto context = NewContext();
    v1::WriteResponse response;
    const auto writer = Lane(lane).Write(context.get(), &response);
    auto chunk = InSession<v1::WriteRequest>();
    chunk.set_transfer_id(transfer);
    for (int64_t done = 0; done < std::ssize(bytes); done += wire::kMaxChunkBytes) {
      const auto piece = bytes.subspan(done, wire::kMaxChunkBytes);
      chunk.set_offset_bytes(offset + done);
      chunk.mutable_data()->assign(reinterpret_cast<const char*>(piece.data()), piece.size());
      if (!writer->Write(chunk)) break;
    }
    writer->WritesDone();
    return FromGrpc(writer->Finish());
  }

  absl::Status Read(int lane, uint64_t transfer, int64_t offset,
                    absl::Span<std::byte> bytes) override {
    const auto context = NewContext();
    auto request = InSession<v1::ReadRequest>();
    request.set_transfer_id(transfer);
    request.set_offset_bytes(offset);
    request.set_size_bytes(std::ssize(bytes));
    const auto reader = Lane(lane).Read(context.get(), request);
    size_t came = 0;
    for (v1::ReadResponse chunk; reader->Read(&chunk); came += chunk.data().size()) {
      if (came + chunk.data().size() > bytes.size()) continue;
      std::memcpy(bytes.data() + came, chunk.data().data(), chunk.data().size());
    }
    LINALGD_RETURN_IF_ERROR(FromGrpc(reader->Finish()));
    if (came == bytes.size()) return absl::OkStatus();
    return absl::DataLossError(
        absl::StrCat("asked for ", bytes.size(), " bytes, but ", came, " came"));
  }

 private:
  Stub& Lane(int lane) {
    const std::lock_guard lock(mutex_);
    if (!stubs_[lane]) stubs_[lane] = v1::LinalgService::NewStub(endpoint_.OpenChannel());
    return *stubs_[lane];
  }

  std::unique_ptr<grpc::ClientContext> NewContext() const {
    auto context = std::make_unique<grpc::ClientContext>();
    endpoint_.Authorize(*context);
    if (!session_.replica().empty()) context->AddMetadata(wire::kReplicaKey, session_.replica());
    return context;
  }

  template <typename Request>
  Request InSession() const {
    Request request;
    request.set_session_id(session_.session_id());
    return request;
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Control(grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                const Request&, Response*),
                                   const Request& request) {
    const auto context = NewContext();
    context->set_deadline(std::chrono::system_clock::now() + kControlTimeout);
    Response response;
    const absl::Status status = FromGrpc((Lane(0).*method)(context.get(), request, &response));
    if (status.ok()) return response;
    if (!absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status)) return status;
    return WithContext(absl::StrCat("no linalgd serves at ", address(),
                                    endpoint_.uses_tls() ? " with TLS" : " without TLS"),
                       status);
  }

  const Endpoint endpoint_;
  v1::OpenSessionResponse session_;
  std::mutex mutex_;
  std::array<std::unique_ptr<Stub>, kLanes> stubs_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::To(const ConnectOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::From(options));
  if (!options.replica.empty()) LINALGD_RETURN_IF_ERROR(wire::CheckReplicaName(options.replica));
  return std::make_unique<GrpcConnection>(std::move(endpoint), options.replica);
}

}  // namespace linalgd::internal
