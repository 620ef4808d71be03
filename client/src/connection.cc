#include "client/src/connection.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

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

grpc::ChannelArguments ChannelArguments() {
  grpc::ChannelArguments arguments;
  // Channels with equal arguments would otherwise share one connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // `http_proxy` would capture loopback connections too.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Our own retries know what may be repeated, and keep no second copy of an upload.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, wire::kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  return arguments;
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
  GrpcConnection(std::string address, std::shared_ptr<grpc::ChannelCredentials> credentials)
      : address_(std::move(address)), credentials_(std::move(credentials)) {}

  const std::string& address() const override { return address_; }

  absl::StatusOr<v1::GetStatusResponse> GetStatus() override {
    return Control(&Stub::GetStatus, v1::GetStatusRequest());
  }

  absl::StatusOr<v1::OpenSessionResponse> OpenSession(std::chrono::milliseconds lease) override {
    v1::OpenSessionRequest request;
    request.set_lease_ms(lease.count());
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
    if (!stubs_[lane]) {
      stubs_[lane] = v1::LinalgService::NewStub(
          grpc::CreateCustomChannel(address_, credentials_, ChannelArguments()));
    }
    return *stubs_[lane];
  }

  std::unique_ptr<grpc::ClientContext> NewContext() const {
    auto context = std::make_unique<grpc::ClientContext>();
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
    return WithContext(absl::StrCat("no linalgd serves at ", address_), status);
  }

  const std::string address_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  v1::OpenSessionResponse session_;
  std::mutex mutex_;
  std::array<std::unique_ptr<Stub>, kLanes> stubs_;
};

// `given`, or if that is empty the environment's `variable`, or else `fallback`.
std::string Setting(const std::string& given, const char* variable, const char* fallback = "") {
  if (!given.empty()) return given;
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : fallback;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::To(const ConnectOptions& options) {
  // Never undone: after a large transfer, gRPC would take 10 s to shut itself down.
  static std::once_flag started;
  std::call_once(started, grpc_init);
  return std::make_unique<GrpcConnection>(
      Setting(options.address, "LINALGD_ADDRESS", wire::kDefaultAddress),
      grpc::InsecureChannelCredentials());
}

}  // namespace linalgd::internal
