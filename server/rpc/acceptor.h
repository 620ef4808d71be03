#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"

namespace linalgd::server {

// The listening socket. It is ours and not gRPC's, which cannot limit connections, would share a
// port or take over a socket that is in use, and does not tell whether an address is a loopback
// one.
class Acceptor {
 public:
  // `address` is HOST:PORT or unix:PATH. A host name stands for its first address.
  static absl::StatusOr<std::unique_ptr<Acceptor>> Bind(const std::string& address);

  // Stops accepting. Connections that were handed over stay open.
  ~Acceptor();

  // With the port that was picked in place of 0.
  const std::string& address() const { return address_; }
  // Whether only this machine can connect.
  bool is_local() const { return is_local_; }
  int descriptor() const { return listener_; }

  // From now on `on_connection` is given each new connection to own, from a thread of this object.
  void Start(std::function<void(int connection)> on_connection);
  void set_max_connections(int64_t limit) { max_connections_ = limit; }

 private:
  Acceptor() = default;

  absl::Status BindPath(const std::string& path);
  absl::Status BindPort(const std::string& host, const std::string& port);
  // Counts `connection` if there is room for it.
  bool Admit(int connection);

  int listener_ = -1;
  std::string address_;
  std::string path_;
  bool is_local_ = true;
  std::atomic<int64_t> max_connections_ = 0;
  // The inode of each connection, by descriptor. gRPC does not report when it closes one, so a
  // descriptor whose inode has changed counts as closed.
  std::map<int, ino_t> connections_;
  std::jthread thread_;
};

}  // namespace linalgd::server
