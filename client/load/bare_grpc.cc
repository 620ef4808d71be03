#include "client/load/bare_grpc.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

#include "client/load/problems.h"
#include "client/src/access.h"
#include "client/src/transport/bulk.h"
#include "client/src/transport/channel.h"
#include "client/src/transport/raw_call.h"
#include "core/array/status_macros.h"
#include "echo.grpc.pb.h"
#include "linalgd/v1/service.grpc.pb.h"
#include "proto/wire.h"

namespace linalgd::load {
namespace {

using internal::Access;
using internal::Endpoint;
using internal::FromGrpc;

class UnaryClient final : public Client {
 public:
  UnaryClient(Endpoint endpoint, Array ramp)
      : endpoint_(std::move(endpoint)), stub_(endpoint_.OpenChannel()), ramp_(std::move(ramp)) {
    request_.set_session_id(Access::PipelineOf(ramp_)->session_id());
  }

  absl::Status Request() override {
    offset_ = (offset_ + 1) % Ramp::kOffsets;
    LINALGD_ASSIGN_OR_RETURN(const ArrayView x, ramp_.Slice(0, offset_, Ramp::kLength));
    Access::Describe(x, *request_.mutable_op()->mutable_x());
    grpc::ClientContext context;
    endpoint_.Authorize(context);
    if (const std::string& replica = Access::PipelineOf(ramp_)->replica(); !replica.empty()) {
      context.AddMetadata(wire::kReplicaKey, replica);
    }
    v1::MeanResponse response;
    LINALGD_RETURN_IF_ERROR(FromGrpc(stub_.Mean(&context, request_, &response)));
    const auto& values = response.result().tensor().values();
    LINALGD_RETURN_IF_ERROR(CheckAnswer("the number of means", values.size(), 1, 0));
    return Ramp::CheckMean(offset_, values[0]);
  }

 private:
  Endpoint endpoint_;
  v1::LinalgService::Stub stub_;
  Array ramp_;
  v1::MeanRequest request_;
  int64_t offset_ = 0;
};

class EchoService final : public Echo::Service {
 public:
  grpc::Status Call(grpc::ServerContext*, const Packet* request, Packet* answer) override {
    answer->mutable_data()->resize(FirstPacketOf(request->answer_bytes()));
    return grpc::Status::OK;
  }

  grpc::Status Stream(grpc::ServerContext*,
                      grpc::ServerReaderWriter<Packet, Packet>* stream) override {
    Packet answer;
    for (Packet request; stream->Read(&request);) {
      for (int64_t left = request.answer_bytes(); left > 0; left -= wire::kMaxChunkBytes) {
        answer.mutable_data()->resize(FirstPacketOf(left));
        if (!stream->Write(answer)) return grpc::Status::OK;
      }
    }
    return grpc::Status::OK;
  }

 private:
  static int64_t FirstPacketOf(int64_t bytes) {
    return std::clamp<int64_t>(bytes, 0, wire::kMaxChunkBytes);
  }
};

// One connection to the echo. It sends the same packet over and over, and keeps nothing that comes.
class EchoConnection {
 public:
  explicit EchoConnection(const Endpoint& echo) : stub_(Echo::NewStub(echo.OpenChannel())) {}
  ~EchoConnection() { context_.TryCancel(); }

  absl::Status Exchange(const Traffic& traffic) {
    const int64_t down = std::max<int64_t>(traffic.bytes_down, 1);
    if (traffic.transport == Traffic::kUnaryCall) {
      grpc::ClientContext context;
      return FromGrpc(stub_->Call(&context, Prepare(traffic.bytes_up, down), &answer_));
    }
    if (!stream_) stream_ = stub_->Stream(&context_);
    const int64_t piece = std::min(
        (traffic.bytes_up + traffic.messages_up - 1) / traffic.messages_up, wire::kMaxChunkBytes);
    bool open = true;
    int64_t left = traffic.bytes_up;
    for (; open && left > piece; left -= piece) open = stream_->Write(Prepare(piece, 0));
    open = open && stream_->Write(Prepare(left, down));
    for (left = down; open && left > 0; left -= std::ssize(answer_.data())) {
      open = stream_->Read(&answer_);
    }
    return open ? absl::OkStatus() : absl::UnavailableError("the stream to the echo broke");
  }

 private:
  const Packet& Prepare(int64_t bytes, int64_t answer_bytes) {
    request_.mutable_data()->resize(bytes);
    request_.set_answer_bytes(answer_bytes);
    return request_;
  }

  std::unique_ptr<Echo::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<Packet, Packet>> stream_;
  Packet request_;
  Packet answer_;
};

using EchoConnections = std::vector<std::shared_ptr<EchoConnection>>;

class EchoClient final : public Client {
 public:
  // Spreads `traffic` evenly over `connections`.
  EchoClient(EchoConnections connections, Traffic traffic)
      : connections_(std::move(connections)), traffic_(traffic) {
    traffic_.bytes_up /= std::ssize(connections_);
    traffic_.bytes_down /= std::ssize(connections_);
  }

  absl::Status Request() override {
    std::vector<std::future<absl::Status>> others;
    for (size_t i = 1; i < connections_.size(); ++i) {
      others.push_back(
          std::async(std::launch::async, &EchoConnection::Exchange, connections_[i], traffic_));
    }
    absl::Status status = connections_.front()->Exchange(traffic_);
    for (auto& other : others) status.Update(other.get());
    return status;
  }

 private:
  EchoConnections connections_;
  Traffic traffic_;
};

absl::StatusOr<std::unique_ptr<Client>> ConnectEchoClient(const Workload& workload, int index,
                                                          const ConnectOptions& echo) {
  LINALGD_ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::From(echo));
  // As with linalgd, unary calls have a connection of their own and all else shares a session's.
  EchoConnections for_unary;
  EchoConnections for_session;
  Clients parts;
  std::vector<double> weights;
  for (const RequestSpec& spec : workload.requests) {
    const Traffic traffic = spec.traffic();
    const int count =
        traffic.transport == Traffic::kTransfer
            ? internal::LanesFor(traffic.bytes_up + traffic.bytes_down, echo.max_connections)
            : 1;
    EchoConnections& connections =
        traffic.transport == Traffic::kUnaryCall ? for_unary : for_session;
    while (std::ssize(connections) < count)
      connections.push_back(std::make_shared<EchoConnection>(endpoint));
    parts.push_back(std::make_unique<EchoClient>(
        EchoConnections(connections.begin(), connections.begin() + count), traffic));
    weights.push_back(spec.weight);
    LINALGD_RETURN_IF_ERROR(WithContext("the echo", parts.back()->Request()));
  }
  return Mix(std::move(parts), weights, index);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> ConnectUnaryClient(const ConnectOptions& server,
                                                           Array ramp) {
  LINALGD_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::From(server));
  return std::make_unique<UnaryClient>(std::move(endpoint), std::move(ramp));
}

absl::StatusOr<Clients> ConnectEchoClients(const Workload& workload, int count,
                                           const ConnectOptions& echo) {
  Clients clients(count);
  for (int i = 0; i < count; ++i) {
    LINALGD_ASSIGN_OR_RETURN(clients[i], ConnectEchoClient(workload, i, echo));
  }
  return clients;
}

absl::Status ServeEcho(const std::string& socket_address, const Identity& identity,
                       const std::function<void(EchoPorts)>& while_serving) {
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({identity.key, identity.certificate});
  EchoService service;
  grpc::ServerBuilder builder;
  // The same as linalgd's, so that the keepalive pings of its clients are accepted.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             wire::kKeepaliveMs / 2);
  EchoPorts ports;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &ports.plain);
  builder.AddListeningPort("127.0.0.1:0", grpc::SslServerCredentials(tls), &ports.tls);
  builder.AddListeningPort(socket_address, grpc::InsecureServerCredentials());
  builder.RegisterService(&service);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return absl::UnavailableError("cannot listen");
  // Never undone: after a large transfer, gRPC would take 10 s to shut itself down.
  grpc_init();
  while_serving(ports);
  server->Shutdown(std::chrono::system_clock::now());
  return absl::OkStatus();
}

}  // namespace linalgd::load
