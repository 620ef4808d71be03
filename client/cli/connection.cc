#include "client/cli/connection.h"

#include <memory>
#include <utility>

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
                 .replica = flags.replica,
                 .timeout = flags.timeout}};
  if (!flags.token_file.empty()) {
    LINALGD_ASSIGN_OR_RETURN(target.options.token, wire::ReadTextFile(flags.token_file));
    if (target.options.token.empty()) return InvalidArgument(flags.token_file, " holds no token");
  }
  if (flags.local) {
    const auto delay = DelayInterruption();
    LINALGD_ASSIGN_OR_RETURN(std::shared_ptr<LocalServer> server,
                             LocalServer::Start(LocalFlags(flags), flags.timeout));
    target.options.address = server->address();
    target.local =
        std::make_unique<Cleanup>([server = std::move(server)]() mutable { server.reset(); });
  }
  return target;
}

absl::Status WithConnectionHint(const absl::Status& status) {
  if (!absl::IsUnavailable(status)) return status;
  return absl::UnavailableError(absl::StrCat(
      status.message(), "\nStart linalgd, name a server with --address, or pass --local."));
}

absl::StatusOr<OpenedSession> OpenSession(const ConnectionFlags& flags) {
  OpenedSession opened;
  LINALGD_ASSIGN_OR_RETURN(opened.target, ResolveTarget(flags));
  opened.target.options.on_progress = ProgressLine();
  const auto delay = DelayInterruption();
  absl::StatusOr<Session> session = Session::Connect(opened.target.options);
  LINALGD_RETURN_IF_ERROR(WithConnectionHint(session.status()));
  opened.session = std::make_unique<Session>(*std::move(session));
  opened.closing = std::make_unique<Cleanup>([open = opened.session.get()] { open->Close(); });
  return opened;
}

std::string DescribeDevice(const Session& session) {
  return absl::StrCat(session.device_id(), " [", session.device_name(), "]");
}

}  // namespace linalgd::cli
