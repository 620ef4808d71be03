// `linalg sessions` and `linalg token`.

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "proto/token.h"

namespace linalgd::cli {
namespace {

std::string AsJson(const std::vector<SessionSummary>& sessions) {
  nlohmann::json list = nlohmann::json::array();
  for (const SessionSummary& session : sessions) {
    list.push_back({{"number", session.number},
                    {"tenant", session.tenant},
                    {"peer", session.peer},
                    {"device", session.device},
                    {"memory_used_bytes", session.memory_used_bytes},
                    {"device_seconds", session.device_seconds},
                    {"queued_seconds", session.queued_seconds},
                    {"age_ms", session.age.count()}});
  }
  return list.dump() + "\n";
}

std::string AsText(const std::vector<SessionSummary>& sessions) {
  std::string text = absl::StrFormat("%7s  %-16s %-7s %10s %9s %11s %11s  %s\n", "number", "tenant",
                                     "device", "memory", "age", "device time", "queued", "from");
  for (const SessionSummary& session : sessions) {
    absl::StrAppendFormat(&text, "%7d  %-16s %-7s %10s %7d s %9.3f s %9.3f s  %s\n", session.number,
                          session.tenant, session.device, FormatBytes(session.memory_used_bytes),
                          session.age.count() / 1000, session.device_seconds,
                          session.queued_seconds, session.peer);
  }
  return text;
}

}  // namespace

absl::Status Run(const Context& context, const SessionsArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(const Target target, ResolveTarget(context.connection));
  if (arguments.close) return WithConnectionHint(EvictSession(*arguments.close, target.options));
  const absl::StatusOr<std::vector<SessionSummary>> sessions = ListSessions(target.options);
  LINALGD_RETURN_IF_ERROR(WithConnectionHint(sessions.status()));
  return PrintResult(arguments.json ? AsJson(*sessions) : AsText(*sessions));
}

absl::Status Run(const Context& /*context*/, const TokenArguments& /*arguments*/) {
  LINALGD_ASSIGN_OR_RETURN(const std::string secret, wire::NewSecret());
  const std::string token = "linalgd_" + secret;
  PrintMessage(
      "give the token to its tenant, and put the hash into that tenant's \"tokens\" in the config");
  return PrintResult(absl::StrCat("token ", token, "\nhash  ", wire::HashToken(token), "\n"));
}

}  // namespace linalgd::cli
