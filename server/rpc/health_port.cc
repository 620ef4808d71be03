#include "server/rpc/health_port.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/server_builder_option.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"
#include "server/rpc/health_service.h"
#include "server/rpc/transport.h"

namespace linalgd::server {
namespace {

namespace experimental = grpc::experimental;

// Reflection adds itself to every server as a plugin.
class NoPlugins final : public grpc::ServerBuilderOption {
 public:
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    plugins->clear();
  }
};

class GrpcHealthPort final : public HealthPort {
 public:
  explicit GrpcHealthPort(std::unique_ptr<Acceptor> acceptor) : acceptor_(std::move(acceptor)) {
    constexpr int kMaxConnections = 256;
    grpc::ServerBuilder builder;
    builder.SetOption(std::make_unique<NoPlugins>());
    builder.SetMaxReceiveMessageSize(1024);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 5'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 16);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);  // Keeps the windows small.
    DropSilentPeers(builder);
    builder.RegisterService(&health_);
    connection_acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        grpc::InsecureServerCredentials());
    server_ = builder.BuildAndStart();
    if (!server_) return;
    acceptor_->set_max_connections(kMaxConnections);
    acceptor_->Start([this, socket = acceptor_->descriptor()](int connection) {
      experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
      parameters.listener_fd = socket;
      parameters.fd = connection;
      connection_acceptor_->HandleNewConnection(&parameters);
    });
  }

  ~GrpcHealthPort() override {
    acceptor_.reset();
    health_.Stop();
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  bool started() const { return server_ != nullptr; }

  void ReportNotServing() override { health_.ReportNotServing(); }

 private:
  HealthService health_;
  std::unique_ptr<experimental::ExternalConnectionAcceptor> connection_acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HealthPort>> HealthPort::Start(std::unique_ptr<Acceptor> acceptor) {
  auto port = std::make_unique<GrpcHealthPort>(std::move(acceptor));
  if (!port->started()) return absl::InternalError("gRPC did not start the health port");
  return port;
}

absl::Status Probe(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::health::v1::Health::Stub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
  HealthService::Response response;
  const grpc::Status status = stub.Check(&context, {}, &response);
  if (status.ok() && response.status() == HealthService::Response::SERVING) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(address, ": ", status.ok() ? "NOT_SERVING" : status.error_message()));
}

}  // namespace linalgd::server
