// The calls that need no session.

#include "client/src/transport/connection.h"
#include "linalgd/client.h"

namespace linalgd {

absl::StatusOr<ServerStatus> GetServerStatus(const ConnectOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(const auto connection, internal::Connection::To(options));
  LINALGD_ASSIGN_OR_RETURN(const v1::GetStatusResponse response, connection->GetStatus());
  ServerStatus status{.version = response.version(),
                      .replica = response.replica(),
                      .sessions = response.sessions(),
                      .memory_used_bytes = response.memory_used_bytes(),
                      .memory_limit_bytes = response.memory_limit_bytes(),
                      .waiting_seconds = response.waiting_seconds(),
                      .computing_seconds = response.computing_seconds()};
  for (const v1::Device& device : response.devices()) {
    status.devices.push_back({device.id(), device.name(), device.memory_used_bytes(),
                              device.memory_limit_bytes(), device.sessions()});
  }
  return status;
}

absl::StatusOr<std::vector<SessionSummary>> ListSessions(const ConnectOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(const auto connection, internal::Connection::To(options));
  LINALGD_ASSIGN_OR_RETURN(const v1::ListSessionsResponse response, connection->ListSessions());
  std::vector<SessionSummary> sessions;
  for (const v1::SessionSummary& session : response.sessions()) {
    sessions.push_back({session.number(), session.tenant(), session.peer(),
                        session.memory_used_bytes(), std::chrono::milliseconds(session.age_ms()),
                        session.device(), session.device_seconds(), session.queued_seconds()});
  }
  return sessions;
}

absl::Status EvictSession(uint64_t number, const ConnectOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(const auto connection, internal::Connection::To(options));
  return connection->EvictSession(number);
}

}  // namespace linalgd
