// The clients that put a workload on a server, through the C++ library.
#pragma once

#include "absl/status/statusor.h"
#include "client/load/driver.h"
#include "client/load/workload.h"
#include "linalgd/client.h"

namespace linalgd::load {

// Each has a session and connections of its own, and has made one request of each kind, so
// that nothing is left to connect or to compile. Nothing stays published on the server. When it is
// destroyed, each adds all the requests that it has made to `made`.
absl::StatusOr<Clients> ConnectClients(const Workload& workload, int count,
                                       const ConnectOptions& server, Counts& made);

}  // namespace linalgd::load
