// The code that uses gRPC without the client library: the unary workload, and both ends of the
// echo.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/load/driver.h"
#include "client/load/workload.h"
#include "linalgd/client.h"

namespace linalgd::load {

// Calls Mean on parts of `ramp`, which holds Ramp::Values(), on a connection of its own. The array
// must exist on the server already.
absl::StatusOr<std::unique_ptr<Client>> ConnectUnaryClient(const ConnectOptions& server,
                                                           Array ramp);

// Clients that send an echo the traffic of `workload`, on as many connections as its own do.
absl::StatusOr<Clients> ConnectEchoClients(const Workload& workload, int count,
                                           const ConnectOptions& echo);

// A certificate and its key, in PEM.
struct Identity {
  std::string certificate;
  std::string key;
};

// The ports of the echo on loopback.
struct EchoPorts {
  int plain = 0;
  int tls = 0;
};

// Serves the echo on two free ports and at `socket_address`, until `while_serving` returns.
absl::Status ServeEcho(const std::string& socket_address, const Identity& identity,
                       const std::function<void(EchoPorts)>& while_serving);

}  // namespace linalgd::load
