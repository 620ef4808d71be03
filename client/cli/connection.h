// How `linalg` reaches a server.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "linalgd/client.h"

namespace linalgd::cli {

struct ConnectionFlags {
  std::string address;
  bool local = false;
};

absl::StatusOr<Session> OpenSession(const ConnectionFlags& flags);
absl::StatusOr<ServerStatus> AskStatus(const ConnectionFlags& flags);

// "cuda:0 [NVIDIA H200]".
std::string DeviceOf(const Session& session);

}  // namespace linalgd::cli
