// A port without TLS that answers health checks and nothing else, for probes that cannot speak TLS.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/acceptor.h"

namespace linalgd::server {

class HealthPort {
 public:
  // Says SERVING on the connections of `acceptor`. Call it after Listener::Start.
  static absl::StatusOr<std::unique_ptr<HealthPort>> Start(std::unique_ptr<Acceptor> acceptor);

  virtual ~HealthPort() = default;

  virtual void ReportNotServing() = 0;
};

// Succeeds if a health check at `address`, without TLS, says SERVING.
absl::Status Probe(const std::string& address);

}  // namespace linalgd::server
