#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/session/registry.h"
#include "server/session/tenants.h"

namespace linalgd::server {

// The gRPC server: the service, health checks and reflection, on connections that it is given.
class Listener {
 public:
  // `tenants` and `registry` must outlive it. It reloads the TLS files when they change.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const std::optional<TlsConfig>& tls,
                                                         const Tenants& tenants,
                                                         Registry& registry);

  // Cancels the calls that outlast a short grace period, and waits for their threads.
  virtual ~Listener() = default;

  // Takes over a `connection` that was accepted on `socket`.
  virtual void Serve(int socket, int connection) = 0;
  // From now on health checks say NOT_SERVING.
  virtual void ReportNotServing() = 0;
};

}  // namespace linalgd::server
