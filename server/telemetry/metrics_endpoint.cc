#include "server/telemetry/metrics_endpoint.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <exception>
#include <optional>
#include <utility>

#include "absl/strings/match.h"

namespace linalgd::server {
namespace {

// Further connections wait in the kernel's queue.
constexpr unsigned kMaxConnections = 256;
constexpr unsigned kIdleSeconds = 5;
// For each connection. It bounds a request's headers.
constexpr size_t kBufferBytes = 32 << 10;

std::optional<std::string> Gzip(std::string& text) {
  constexpr int kWithGzipHeader = 16;
  z_stream stream{};
  std::string packed(compressBound(text.size()) + 32, '\0');
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader,
                   MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
    return std::nullopt;
  }
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  const bool complete = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return complete ? std::optional(std::move(packed)) : std::nullopt;
}

MHD_Result Respond(MHD_Connection* connection, unsigned code, std::string body) {
  const char* accepted =
      MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
  std::optional<std::string> packed;
  if (accepted != nullptr && std::strstr(accepted, "gzip") != nullptr) packed = Gzip(body);
  std::string& bytes = packed ? *packed : body;
  MHD_Response* const response =
      MHD_create_response_from_buffer(bytes.size(), bytes.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
  if (packed) MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
  const MHD_Result result = MHD_queue_response(connection, code, response);
  MHD_destroy_response(response);
  return result;
}

// Called once the headers are in. An answer this early also closes the connection after it.
MHD_Result HandleRequest(void* render, MHD_Connection* connection, const char* path,
                         const char* method, const char* /*version*/, const char* /*body*/,
                         size_t* /*body_size*/, void** /*state*/) {
  try {
    if (std::strcmp(method, "GET") != 0 || !absl::StartsWithIgnoreCase(path, "/metrics")) {
      return Respond(connection, MHD_HTTP_NOT_FOUND, "only GET /metrics is served here\n");
    }
    return Respond(connection, MHD_HTTP_OK, (*static_cast<MetricsEndpoint::Render*>(render))());
  } catch (const std::exception&) {
    return MHD_NO;  // Closes the connection. An exception must not unwind through C.
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::Start(int socket, Render render) {
  std::unique_ptr<MetricsEndpoint> endpoint(new MetricsEndpoint(std::move(render)));
  // The library closes the socket that it is given.
  const int duplicate = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) return absl::ErrnoToStatus(errno, "cannot serve the metrics");
  endpoint->daemon_ = MHD_start_daemon(
      MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, /*port=*/0, nullptr, nullptr, &HandleRequest,
      &endpoint->render_, MHD_OPTION_LISTEN_SOCKET, duplicate, MHD_OPTION_CONNECTION_LIMIT,
      kMaxConnections, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, kBufferBytes, MHD_OPTION_END);
  if (endpoint->daemon_ == nullptr) {
    return absl::UnavailableError("cannot serve the metrics: the HTTP server did not start");
  }
  return endpoint;
}

MetricsEndpoint::~MetricsEndpoint() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

}  // namespace linalgd::server
