#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/load/bare_grpc.h"
#include "linalgd/client.h"

namespace linalgd::load {

// The echo server, in a process of its own as linalgd is: within one process, the two ends of a
// connection would share gRPC's poller. It stops when this is dropped, and when this process dies.
class EchoProcess {
 public:
  // It forks, so call it before any thread has started and before any use of gRPC.
  static absl::StatusOr<std::unique_ptr<EchoProcess>> Start();

  EchoProcess(const EchoProcess&) = delete;
  EchoProcess& operator=(const EchoProcess&) = delete;
  ~EchoProcess();

  // How to reach it on a private Unix socket, or else on loopback. Its certificate is a throwaway.
  ConnectOptions Options(bool unix_socket, bool tls) const;

 private:
  EchoProcess() = default;

  EchoPorts ports_;
  std::string directory_;
  int pid_ = -1;
  int control_socket_ = -1;
};

}  // namespace linalgd::load
