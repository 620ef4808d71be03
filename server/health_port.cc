#include "server/health_port.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/server_builder_option.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"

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
    builder.RegisterCallbackGenericService(&refuse_the_rest_);
    door_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        grpc::InsecureServerCredentials());
    server_ = builder.BuildAndStart();
    if (!server_) return;
    server_->GetHealthCheckService()->SetServingStatus("linalgd.v1.LinalgService", true);
    acceptor_->set_max_connections(kMaxConnections);
    acceptor_->Start([this, socket = acceptor_->descriptor()](int connection) {
      experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
      parameters.listener_fd = socket;
      parameters.fd = connection;
      door_->HandleNewConnection(&parameters);
    });
  }

  ~GrpcHealthPort() override {
    acceptor_.reset();
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  bool started() const { return server_ != nullptr; }

  void ReportNotServing() override { server_->GetHealthCheckService()->Shutdown(); }

 private:
  grpc::CallbackGenericService refuse_the_rest_;
  std::unique_ptr<experimental::ExternalConnectionAcceptor> door_;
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
  // Not every gRPC ships health.proto. These two have its messages' form on the wire.
  using Request = google::protobuf::Empty;
  using Response = google::protobuf::Int32Value;
  constexpr int kServing = 1;

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::TemplatedGenericStub<Request, Response> stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
  const auto call = stub.PrepareUnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &queue);
  call->StartCall();
  Response response;
  grpc::Status status;
  call->Finish(&response, &status, nullptr);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  if (status.ok() && response.value() == kServing) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(address, ": ", status.ok() ? "NOT_SERVING" : status.error_message()));
}

}  // namespace linalgd::server
