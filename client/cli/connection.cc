#include "client/cli/connection.h"

#include <memory>

#include "client/cli/console.h"
#include "core/array/status_macros.h"
#include "proto/text_file.h"

namespace linalgd::cli {
namespace {

std::vector<std::string> LocalFlags(const ConnectionFlags& flags) {
  if (flags.device.empty()) return {};
  return {"--device", flags.device};
}

}  // namespace

absl::StatusOr<Target> ResolveTarget(const ConnectionFlags& flags) {
  Target target{{.address = flags.address,
                 .tls = flags.tls,
                 .device = flags.device,
                 .replica = flags.replica}};
  if (!flags.token_file.empty()) {
    LINALGD_ASSIGN_OR_RETURN(target.options.token, wire::ReadTextFile(flags.token_file));
    if (target.options.token.empty()) return InvalidArgument(flags.token_file, " holds no token");
  }
  if (flags.local) {
    LINALGD_ASSIGN_OR_RETURN(target.local, LocalServer::Start(LocalFlags(flags)));
    target.options.address = target.local->address();
  }
  return target;
}

absl::Status WithConnectionHint(const absl::Status& status) {
  if (!absl::IsUnavailable(status)) return status;
  return absl::UnavailableError(absl::StrCat(
      status.message(), "\nStart linalgd, name a server with --address, or pass --local."));
}

absl::StatusOr<Session> OpenSession(const ConnectionFlags& flags) {
  if (flags.local) return Session::Local(LocalFlags(flags), {.on_progress = ProgressLine()});
  LINALGD_ASSIGN_OR_RETURN(Target target, ResolveTarget(flags));
  target.options.on_progress = ProgressLine();
  absl::StatusOr<Session> session = Session::Connect(target.options);
  LINALGD_RETURN_IF_ERROR(WithConnectionHint(session.status()));
  return session;
}

std::string DescribeDevice(const Session& session) {
  return absl::StrCat(session.device_id(), " [", session.device_name(), "]");
}

}  // namespace linalgd::cli
