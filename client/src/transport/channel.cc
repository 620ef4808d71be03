#include "client/src/transport/channel.h"

#include <grpc/grpc.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "proto/text_file.h"
#include "proto/wire.h"

namespace linalgd::internal {
namespace {

// `given`, or if that is empty the environment's `variable`, or else `fallback`.
std::string Setting(const std::string& given, const char* variable, const char* fallback = "") {
  if (!given.empty()) return given;
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : fallback;
}

// The contents of the file that the setting names, or nothing.
absl::StatusOr<std::string> PemSetting(const std::string& given, const char* variable) {
  const std::string path = Setting(given, variable);
  if (path.empty()) return "";
  LINALGD_ASSIGN_OR_RETURN(std::string text, wire::ReadTextFile(path));
  if (!absl::StrContains(text, "-----BEGIN ")) return InvalidArgument(path, " is not in PEM");
  return text;
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::From(const ConnectOptions& options) {
  // Never undone: after a large transfer, gRPC would take 10 s to shut itself down.
  static std::once_flag started;
  std::call_once(started, grpc_init);

  Endpoint endpoint;
  endpoint.address_ = Setting(options.address, "LINALGD_ADDRESS", wire::kDefaultAddress);
  const std::string token(absl::StripAsciiWhitespace(Setting(options.token, "LINALGD_TOKEN")));
  if (!std::all_of(token.begin(), token.end(), absl::ascii_isgraph)) {
    return InvalidArgument("a token is printable ASCII without spaces");
  }
  if (!token.empty()) endpoint.authorization_ = "Bearer " + token;

  // A Unix socket has no name that a certificate could vouch for, and needs none.
  grpc::SslCredentialsOptions tls;
  if (!endpoint.address_.starts_with("unix:")) {
    LINALGD_ASSIGN_OR_RETURN(tls.pem_root_certs, PemSetting(options.tls.ca_file, "LINALGD_TLS_CA"));
    LINALGD_ASSIGN_OR_RETURN(tls.pem_cert_chain,
                             PemSetting(options.tls.cert_file, "LINALGD_TLS_CERT"));
    LINALGD_ASSIGN_OR_RETURN(tls.pem_private_key,
                             PemSetting(options.tls.key_file, "LINALGD_TLS_KEY"));
    if (tls.pem_cert_chain.empty() != tls.pem_private_key.empty()) {
      return InvalidArgument("a client's certificate and its key must come together");
    }
    const std::string wanted = Setting(options.tls.enabled ? "1" : "", "LINALGD_TLS", "0");
    if (!absl::SimpleAtob(wanted, &endpoint.uses_tls_)) {
      return InvalidArgument("LINALGD_TLS must be 1 or 0, not '", wanted, "'");
    }
    endpoint.uses_tls_ |= !tls.pem_root_certs.empty() || !tls.pem_cert_chain.empty();
  }
  endpoint.credentials_ =
      endpoint.uses_tls_ ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials();
  return endpoint;
}

std::shared_ptr<grpc::Channel> Endpoint::OpenChannel() const {
  grpc::ChannelArguments arguments;
  // Channels with equal arguments would otherwise share one connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // `http_proxy` would capture loopback connections too.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Our own retries know what may be repeated, and keep no second copy of an upload.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, wire::kKeepaliveMs);
  // What an older gRPC waits for the answer to a ping. A current one would wait for a minute.
  arguments.SetInt("grpc.http2.ping_timeout_ms", 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  return grpc::CreateCustomChannel(address_, credentials_, arguments);
}

void Endpoint::Authorize(grpc::ClientContext& context) const {
  if (!authorization_.empty()) context.AddMetadata(wire::kAuthorizationKey, authorization_);
}

}  // namespace linalgd::internal
