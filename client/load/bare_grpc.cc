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
#include "client/src/bulk.h"
#include "client/src/channel.h"
#include "client/src/raw_call.h"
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
class EchoLane {
 public:
  explicit EchoLane(const Endpoint& echo) : stub_(Echo::NewStub(echo.OpenChannel())) {}
  ~EchoLane() { context_.TryCancel(); }

  absl::Status Exchange(const Traffic& traffic) {
    const int64_t down = std::max<int64_t>(traffic.bytes_down, 1);
    if (traffic.way == Traffic::kUnaryCall) {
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

using EchoLanes = std::vector<std::shared_ptr<EchoLane>>;

class EchoClient final : public Client {
 public:
  // Spreads `traffic` evenly over `lanes`.
  EchoClient(EchoLanes lanes, Traffic traffic) : lanes_(std::move(lanes)), traffic_(traffic) {
    traffic_.bytes_up /= std::ssize(lanes_);
    traffic_.bytes_down /= std::ssize(lanes_);
  }

  absl::Status Request() override {
    std::vector<std::future<absl::Status>> others;
    for (size_t i = 1; i < lanes_.size(); ++i) {
      others.push_back(std::async(std::launch::async, &EchoLane::Exchange, lanes_[i], traffic_));
    }
    absl::Status status = lanes_.front()->Exchange(traffic_);
    for (auto& other : others) status.Update(other.get());
    return status;
  }

 private:
  EchoLanes lanes_;
  Traffic traffic_;
};

absl::StatusOr<std::unique_ptr<Client>> ConnectEchoClient(const Workload& workload, int index,
                                                          const ConnectOptions& echo) {
  LINALGD_ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::From(echo));
  // As with linalgd, unary calls have a connection of their own and all else shares a session's.
  EchoLanes for_unary;
  EchoLanes for_session;
  Clients parts;
  std::vector<double> weights;
  for (const Ingredient& one : workload.ingredients) {
    const Traffic traffic = one.traffic();
    const int count =
        traffic.way == Traffic::kTransfer
            ? internal::LanesFor(traffic.bytes_up + traffic.bytes_down, echo.max_connections)
            : 1;
    EchoLanes& lanes = traffic.way == Traffic::kUnaryCall ? for_unary : for_session;
    while (std::ssize(lanes) < count) lanes.push_back(std::make_shared<EchoLane>(endpoint));
    parts.push_back(
        std::make_unique<EchoClient>(EchoLanes(lanes.begin(), lanes.begin() + count), traffic));
    weights.push_back(one.weight);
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
                       const std::function<void(EchoPorts)>& meanwhile) {
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({identity.key, identity.certificate});
  EchoService service;
  grpc::ServerBuilder builder;
  // As linalgd has it, so that its clients' pings pass.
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
  meanwhile(ports);
  server->Shutdown(std::chrono::system_clock::now());
  return absl::OkStatus();
}

}  // namespace linalgd::load
