// How `linalg` reaches a server.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/interruption.h"
#include "linalgd/client.h"

namespace linalgd::cli {

struct ConnectionFlags {
  std::string address;
  std::string device;
  std::string replica;
  bool local = false;
  std::string token_file;
  TlsOptions tls;
  std::chrono::milliseconds timeout{0};
};

// A server to talk to. `local` is set if it is a private one, which stops with this object or on
// an interruption.
struct Target {
  ConnectOptions options;
  std::unique_ptr<Cleanup> local;
};

// Reads the token file and, for --local, starts the server. Does not connect.
absl::StatusOr<Target> ResolveTarget(const ConnectionFlags& flags);
// Adds what to do about a server that does not answer.
absl::Status WithConnectionHint(const absl::Status& status);

// A session that closes with this object, or on an interruption.
struct OpenedSession {
  Target target;
  std::unique_ptr<Session> session;
  std::unique_ptr<Cleanup> closing;
};

absl::StatusOr<OpenedSession> OpenSession(const ConnectionFlags& flags);

// "cuda:0 [NVIDIA H200]".
std::string DescribeDevice(const Session& session);

}  // namespace linalgd::cli
