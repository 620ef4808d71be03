// How `linalg` reaches a server.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "linalgd/client.h"

namespace linalgd::cli {

struct ConnectionFlags {
  std::string address;
  std::string device;
  std::string replica;
  bool local = false;
  std::string token_file;
  TlsOptions tls;
};

// A server to talk to. `local` is set if it is a private one, which stops with this object.
struct Target {
  ConnectOptions options;
  std::unique_ptr<LocalServer> local;
};

// Reads the token file and, for --local, starts the server. Does not connect.
absl::StatusOr<Target> ResolveTarget(const ConnectionFlags& flags);
// Adds what to do about a server that does not answer.
absl::Status WithConnectionHint(const absl::Status& status);

absl::StatusOr<Session> OpenSession(const ConnectionFlags& flags);

// "cuda:0 [NVIDIA H200]".
std::string DescribeDevice(const Session& session);

}  // namespace linalgd::cli
