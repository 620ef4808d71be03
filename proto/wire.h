// The numbers and names that both ends of the wire agree on.
#pragma once

#include <cstdint>
#include <string>

#include "core/array/status_macros.h"

namespace linalgd::wire {

inline constexpr char kDefaultAddress[] = "127.0.0.1:50051";
inline constexpr char kReplicaKey[] = "linalgd-replica";
inline constexpr char kAuthorizationKey[] = "authorization";
inline constexpr char kErrorKey[] = "linalgd-error-bin";

// gRPC's default, so that bare stubs need no setting.
inline constexpr int kMaxMessageBytes = 4 << 20;
// The results in one message. Leaves room for their envelope.
inline constexpr int64_t kMaxResultBytes = 4'000'000;
inline constexpr int64_t kMaxChunkBytes = 1 << 20;

// How often a client pings an idle connection. The server permits twice that rate.
inline constexpr int kKeepaliveMs = 10'000;

// Refuses a published name, or a key within one, that is too long. `what` says which it is.
inline absl::Status CheckNameLength(const char* what, const std::string& text) {
  constexpr size_t kMaxBytes = 256;
  if (text.size() <= kMaxBytes) return absl::OkStatus();
  return InvalidArgument("a ", what, " has at most ", kMaxBytes, " bytes, not ", text.size());
}

// A replica's name travels as metadata, and a proxy knows its server by it.
inline absl::Status CheckReplicaName(const std::string& name) {
  constexpr char kAllowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  if (!name.empty() && name.find_first_not_of(kAllowed) == std::string::npos) {
    return CheckNameLength("replica's name", name);
  }
  return InvalidArgument("a replica's name is made of letters, digits, '.', '_' and '-'");
}

inline absl::Status CheckMemberCount(size_t count) {
  constexpr size_t kMaxMembers = 1024;
  if (count <= kMaxMembers) return absl::OkStatus();
  return ResourceExhausted("a name has at most ", kMaxMembers, " members, not ", count);
}

}  // namespace linalgd::wire
