#include "client/cli/connection.h"

#include <memory>

#include "client/cli/console.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

ConnectOptions OptionsOf(const ConnectionFlags& flags) {
  return {.address = flags.address, .on_progress = ProgressLine()};
}

template <typename T>
absl::StatusOr<T> WithAdvice(absl::StatusOr<T> reply) {
  if (!absl::IsUnavailable(reply.status())) return reply;
  return absl::UnavailableError(absl::StrCat(
      reply.status().message(), "\nStart linalgd, name a server with --address, or pass --local."));
}

}  // namespace

absl::StatusOr<Session> OpenSession(const ConnectionFlags& flags) {
  if (flags.local) return Session::Local({}, OptionsOf(flags));
  return WithAdvice(Session::Connect(OptionsOf(flags)));
}

absl::StatusOr<ServerStatus> AskStatus(const ConnectionFlags& flags) {
  if (!flags.local) return WithAdvice(GetServerStatus(OptionsOf(flags)));
  LINALGD_ASSIGN_OR_RETURN(const std::unique_ptr<LocalServer> server, LocalServer::Start());
  return GetServerStatus({.address = server->address()});
}

std::string DeviceOf(const Session& session) {
  return absl::StrCat(session.device_id(), " [", session.device_name(), "]");
}

}  // namespace linalgd::cli
