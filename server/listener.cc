#include "server/listener.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <chrono>
#include <climits>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/array/status_macros.h"
#include "proto/wire.h"
#include "server/service.h"

namespace linalgd::server {
namespace {

// gRPC would take the path over from a server that listens on it.
absl::Status CheckSocketIsFree(absl::string_view path) {
  sockaddr_un socket_address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(socket_address.sun_path)) {
    return InvalidArgument("a socket's path has 1 to ", sizeof(socket_address.sun_path) - 1,
                           " bytes");
  }
  path.copy(socket_address.sun_path, path.size());
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool taken =
      connect(probe, reinterpret_cast<sockaddr*>(&socket_address), sizeof(socket_address)) == 0;
  close(probe);
  return taken ? absl::AlreadyExistsError("another server listens there") : absl::OkStatus();
}

absl::Status CheckAddress(absl::string_view address) {
  if (absl::ConsumePrefix(&address, "unix:")) return CheckSocketIsFree(address);
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == 0 || colon == absl::string_view::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return InvalidArgument("an address is HOST:PORT or unix:PATH");
  }
  return absl::OkStatus();
}

std::string HostName() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return name;
}

void Configure(grpc::ServerBuilder& builder) {
  // With SO_REUSEPORT a second server on the port would silently take half the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // The limit on a message applies only after it has been inflated.
  builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // A vanished peer sends nothing, so only a ping can end its calls and start its leases.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, wire::kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             wire::kKeepaliveMs / 2);
  // With fewer, each unary call under load would start and end a thread.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
}

}  // namespace

Listener::Listener() = default;

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const std::string& address,
                                                          Registry& registry) {
  const std::string context = absl::StrCat("cannot listen on ", address);
  LINALGD_RETURN_IF_ERROR(WithContext(context, CheckAddress(address)));
  // Never undone: after a large transfer, gRPC would take 10 s to shut itself down.
  grpc_init();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  std::unique_ptr<Listener> listener(new Listener);
  listener->service_ = NewService(registry, HostName());
  grpc::ServerBuilder builder;
  Configure(builder);
  int port = 0;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(listener->service_.get());
  listener->server_ = builder.BuildAndStart();
  if (listener->server_ == nullptr) {
    return absl::UnavailableError(
        absl::StrCat(context, ": it is in use, not this machine's, or not permitted"));
  }
  listener->server_->GetHealthCheckService()->SetServingStatus("linalgd.v1.LinalgService", true);
  listener->address_ = address.starts_with("unix:")
                           ? address
                           : absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
  return listener;
}

void Listener::ReportNotServing() { server_->GetHealthCheckService()->Shutdown(); }

Listener::~Listener() {
  // Without a deadline this would wait for ever on an open stream.
  constexpr std::chrono::milliseconds kLastMoment(200);
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now() + kLastMoment);
}

}  // namespace linalgd::server
