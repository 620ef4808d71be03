#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace linalgd {

// A private server process, on a Unix socket that only this user can reach. It stops when this
// object is dropped, and when this process dies.
class LocalServer {
 public:
  // Runs the program that LINALGD_SERVER names, or else the `linalgd` beside this program or on
  // PATH, with `flags` added, and waits until it is ready. Only its warnings reach stderr.
  // A `timeout` above zero bounds that wait, and that of Stop, which then kills the server.
  static absl::StatusOr<std::unique_ptr<LocalServer>> Start(
      const std::vector<std::string>& flags = {}, std::chrono::milliseconds timeout = {});

  LocalServer(const LocalServer&) = delete;
  LocalServer& operator=(const LocalServer&) = delete;
  ~LocalServer();

  const std::string& address() const { return address_; }
  int pid() const { return pid_; }

  // Stops the server and waits. Fails unless the server exits with status 0.
  absl::Status Stop();

 private:
  LocalServer() = default;

  std::string directory_;
  std::string address_;
  std::chrono::milliseconds timeout_{0};
  int pid_ = -1;
  int stdin_pipe_ = -1;  // The server stops when this is closed.
};

}  // namespace linalgd
