#include "server/rpc/listener.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <chrono>
#include <string_view>

#include "proto/wire.h"
#include "server/rpc/health_service.h"
#include "server/rpc/service.h"
#include "server/rpc/transport.h"

namespace linalgd::server {
namespace {

namespace experimental = grpc::experimental;

void Configure(grpc::ServerBuilder& builder) {
  // The limit on a message applies only after it has been inflated.
  builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  DropSilentPeers(builder);
  FixWindows(builder);
  // A connection that does nothing must not count against max_connections for ever.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 300'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 8192);
}

std::shared_ptr<grpc::ServerCredentials> Credentials(const std::optional<TlsConfig>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  constexpr unsigned kRefreshSeconds = 1;
  experimental::TlsServerCredentialsOptions options(
      std::make_shared<experimental::FileWatcherCertificateProvider>(
          tls->key_file, tls->cert_file, tls->client_ca_file, kRefreshSeconds));
  options.watch_identity_key_cert_pairs();
  if (!tls->client_ca_file.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return experimental::TlsServerCredentials(options);
}

// Reflection is gRPC's own service, so its calls are checked on their way in.
class ReflectionGuard final : public experimental::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionGuard(const Tenants& tenants) : tenants_(tenants) {}

  experimental::Interceptor* CreateServerInterceptor(experimental::ServerRpcInfo* call) override {
    if (!std::string_view(call->method()).starts_with("/grpc.reflection.")) return nullptr;
    return new Check(tenants_, *call->server_context());
  }

 private:
  class Check final : public experimental::Interceptor {
   public:
    Check(const Tenants& tenants, grpc::ServerContextBase& context)
        : tenants_(tenants), context_(context) {}

    void Intercept(experimental::InterceptorBatchMethods* batch) override {
      if (batch->QueryInterceptionHookPoint(
              experimental::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
        if (const absl::Status status = Admit(); !status.ok()) {
          grpc_call_cancel_with_status(context_.c_call(),
                                       static_cast<grpc_status_code>(status.code()),
                                       std::string(status.message()).c_str(), nullptr);
        }
      }
      batch->Proceed();
    }

   private:
    absl::Status Admit() {
      LINALGD_ASSIGN_OR_RETURN(tenant_, Authenticate(tenants_, context_));
      LINALGD_ASSIGN_OR_RETURN(permit_, tenant_->calls.Acquire());
      return absl::OkStatus();
    }

    const Tenants& tenants_;
    grpc::ServerContextBase& context_;
    std::shared_ptr<Tenant> tenant_;
    ConcurrencyLimit::Permit permit_;
  };

  const Tenants& tenants_;
};

class GrpcListener final : public Listener {
 public:
  GrpcListener(const std::optional<TlsConfig>& tls, const Tenants& tenants, Registry& registry)
      : service_(NewService(tenants, registry)) {
    grpc::ServerBuilder builder;
    Configure(builder);
    builder.RegisterService(service_.get());
    builder.RegisterService(&health_);
    std::vector<std::unique_ptr<experimental::ServerInterceptorFactoryInterface>> guards;
    guards.push_back(std::make_unique<ReflectionGuard>(tenants));
    builder.experimental().SetInterceptorCreators(std::move(guards));
    connection_acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, Credentials(tls));
    server_ = builder.BuildAndStart();
  }

  ~GrpcListener() override {
    health_.Stop();
    // Without a deadline this would wait for ever on an open stream.
    constexpr std::chrono::milliseconds kGracePeriod(200);
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + kGracePeriod);
  }

  bool started() const { return server_ != nullptr; }

  void Serve(int socket, int connection) override {
    experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.listener_fd = socket;
    parameters.fd = connection;
    connection_acceptor_->HandleNewConnection(&parameters);
  }

  void ReportNotServing() override { health_.ReportNotServing(); }

 private:
  const std::unique_ptr<grpc::Service> service_;
  HealthService health_;
  std::unique_ptr<experimental::ExternalConnectionAcceptor> connection_acceptor_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const std::optional<TlsConfig>& tls,
                                                          const Tenants& tenants,
                                                          Registry& registry) {
  // Never undone: after a large transfer, gRPC would take 10 s to shut itself down.
  grpc_init();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  auto listener = std::make_unique<GrpcListener>(tls, tenants, registry);
  if (!listener->started()) return absl::InternalError("gRPC did not start");
  return listener;
}

}  // namespace linalgd::server
