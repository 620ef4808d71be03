#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"

namespace linalgd::server {

// The last good contents of the TLS files, as files in memory for gRPC to watch. Given the real
// ones it would take up a mistake, or a certificate whose key has yet to come, and then fail every
// handshake. Not thread-safe.
class Certificates {
 public:
  // Reads `files`, and returns whether they have changed. A refusal names the key in the config,
  // and leaves the copies as they are.
  absl::StatusOr<bool> Update(const TlsConfig& files);

  // The paths stay the same from the first Update on.
  TlsConfig copies() const;

 private:
  struct Copy {
    Copy() = default;
    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;
    ~Copy();

    absl::Status Replace(const std::string& contents);
    std::string path() const;

    int descriptor = -1;
    std::string text;
  };

  Copy identity_;  // The certificate with its key, so that the two change at once.
  Copy authority_;
};

}  // namespace linalgd::server
