#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct MHD_Daemon;

namespace linalgd::server {

// The HTTP server that answers GET /metrics, with gzip for those who accept it. It has one thread.
class MetricsEndpoint {
 public:
  // Gives the page, in Prometheus's text format.
  using Render = std::function<std::string()>;

  // Serves on a duplicate of the listening `socket`.
  static absl::StatusOr<std::unique_ptr<MetricsEndpoint>> Start(int socket, Render render);

  MetricsEndpoint(const MetricsEndpoint&) = delete;
  MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;
  // Waits for a call of `render` that is under way.
  ~MetricsEndpoint();

 private:
  explicit MetricsEndpoint(Render render) : render_(std::move(render)) {}

  Render render_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace linalgd::server
