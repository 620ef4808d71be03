// A whole run of `linalg-load`.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/load/results.h"
#include "client/load/workload.h"
#include "linalgd/client.h"

namespace linalgd::load {

struct Plan {
  ConnectOptions server;
  // Starts a private server on `server.device`, in place of the one at `server.address`.
  bool local = false;

  // Each workload runs with each number of clients, at each rate if there are any.
  std::vector<Kind> workloads;
  std::vector<int> clients = {1};
  std::vector<double> rates;
  WorkloadOptions options;
  Schedule schedule;
  // How long past the end of the schedule an answer may take.
  Duration timeout = std::chrono::seconds(60);
  bool baseline = false;

  Thresholds thresholds;
  bool json = false;
  std::string report_path;
};

// Prints each result to standard output as it comes, and all else to standard error. Returns the
// exit status. Call it before any thread has started.
int Run(Plan plan);

}  // namespace linalgd::load
