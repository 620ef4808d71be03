#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/session/registry.h"
#include "server/session/tenants.h"
#include "server/telemetry/meter.h"

namespace linalgd::server {

// A meter that Prometheus can scrape. docs/deployment.md lists the metrics. No label holds text
// from a client.
class Metrics : public Meter {
 public:
  // Answers GET /metrics on HOST:PORT.
  static absl::StatusOr<std::unique_ptr<Metrics>> Listen(const std::string& address);

  // With the port that was picked in place of 0.
  virtual const std::string& address() const = 0;

  // Also tells what these two hold, until the result is dropped.
  [[nodiscard]] virtual std::shared_ptr<void> Watch(const Registry& registry,
                                                    const Tenants& tenants) = 0;
};

}  // namespace linalgd::server
