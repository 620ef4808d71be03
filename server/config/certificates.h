#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"

namespace linalgd::server {

// The last good contents of the TLS files, as files in memory for gRPC to watch. Given the real
// ones it would load a broken file, or a certificate whose key is not written yet, and then fail
// every handshake. Not thread-safe.
class Certificates {
 public:
  // Reads `files`, and returns whether they have changed. A refusal names the key in the config,
  // and leaves the copies as they are.
  absl::StatusOr<bool> Update(const TlsConfig& files);

  // The paths stay the same from the first Update on.
  TlsConfig copies() const;

 private:
  struct MemoryFile {
    MemoryFile() = default;
    MemoryFile(const MemoryFile&) = delete;
    MemoryFile& operator=(const MemoryFile&) = delete;
    ~MemoryFile();

    absl::Status Replace(const std::string& contents);
    std::string path() const;

    int descriptor = -1;
    std::string text;
  };

  MemoryFile identity_;  // The certificate with its key, so that the two change at once.
  MemoryFile authority_;
};

}  // namespace linalgd::server
