// Sends requests on a schedule and counts what becomes of them. Knows nothing of what they are.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "client/load/statistics.h"

namespace linalgd::load {

// One simulated user, with one request in flight. A wrong answer is DATA_LOSS.
class Client {
 public:
  virtual ~Client() = default;

  // Sends a request, waits for its answer and checks it.
  virtual absl::Status Request() = 0;
  // The checks that would take too long for every request. Called once, after the last.
  virtual absl::Status Verify() { return absl::OkStatus(); }
};

using Clients = std::vector<std::unique_ptr<Client>>;

// A client that hands each request to one of `parts`, picked at random by `weights`.
std::unique_ptr<Client> Mix(Clients parts, const std::vector<double>& weights, uint64_t seed);

struct Schedule {
  Duration warm_up = std::chrono::seconds(1);
  Duration duration = std::chrono::seconds(10);
  // Requests a second from all clients together, in an open loop. Without it the loop is closed.
  std::optional<double> rate;
  // In a closed loop, how long a client rests before each request.
  Duration pause{0};
};

struct Errors {
  struct Kind {
    int64_t count = 0;
    std::string example;
  };

  // Ignores OK.
  void Add(const absl::Status& status, int64_t count = 1);
  int64_t total() const;

  std::map<absl::StatusCode, Kind> by_code;
};

struct Tally {
  // Of the requests that succeeded after the warm-up, from when each was due. An unsent one counts
  // with the time that it had waited when the run ended.
  Histogram latency;
  // Requests that came due in an open loop, but whose client was busy until the end.
  int64_t unsent = 0;
  double requests_per_second = 0;
  double fairness = 0;

  // These cover the warm-up too.
  Errors errors;
  int64_t sent = 0;
  Duration in_flight{0};
};

struct Progress {
  Duration elapsed;
  int64_t sent;
  int64_t errors;
};

// Runs each client in a thread of its own until the schedule is over and all are answered.
// Meanwhile this thread calls `watch` a few times a second.
Tally Drive(const Clients& clients, const Schedule& schedule,
            const std::function<void(const Progress&)>& watch);

}  // namespace linalgd::load
