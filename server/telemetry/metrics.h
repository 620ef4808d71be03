#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "linalgd/v1/service.pb.h"
#include "server/telemetry/meter.h"

namespace linalgd::server {

// What the server holds at one moment.
struct Usage {
  struct OfTenant {
    std::string name;
    int64_t sessions = 0;
    int64_t memory_used = 0;
    int64_t memory_limit = 0;  // INT64_MAX for none.
    int64_t share = 1;
    double device_seconds = 0;
    double queued_seconds = 0;
    int64_t merged_solves = 0;
  };

  v1::GetStatusResponse status;
  bool serving = false;
  std::vector<OfTenant> tenants;
};

// A meter that Prometheus can scrape. docs/deployment.md lists the metrics. No label holds text
// from a client.
class Metrics : public Meter {
 public:
  // Answers GET /metrics on the listening `socket`, which stays the caller's and must outlive it.
  static absl::StatusOr<std::unique_ptr<Metrics>> Serve(int socket);

  // Until the result is dropped, each scrape also calls `usage`, from another thread.
  [[nodiscard]] virtual std::shared_ptr<void> ReportUsage(std::function<Usage()> usage) = 0;
};

}  // namespace linalgd::server
