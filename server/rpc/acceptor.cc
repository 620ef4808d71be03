#include "server/rpc/acceptor.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <new>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/array/status_macros.h"

namespace linalgd::server {
namespace {

absl::Status LastError() { return absl::UnavailableError(std::strerror(errno)); }

void SetOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

ino_t InodeOf(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

bool IsLoopback(const sockaddr& address) {
  if (address.sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24 ==
         IN_LOOPBACKNET;
}

// Says `why` in HTTP/2: empty SETTINGS, and a GOAWAY with ENHANCE_YOUR_CALM. To a TLS client it is
// just a failed handshake.
void Refuse(int connection, const std::string& why) {
  constexpr char kSettings = 4;
  constexpr char kGoAway = 7;
  constexpr char kEnhanceYourCalm = 11;
  const auto frame = [](char type, const std::string& payload) {
    return std::string{0, 0, static_cast<char>(payload.size()), type, 0, 0, 0, 0, 0} + payload;
  };
  const std::string bytes =
      frame(kSettings, "") + frame(kGoAway, std::string(7, 0) + kEnhanceYourCalm + why);
  send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  close(connection);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Acceptor>> Acceptor::Bind(const std::string& address) {
  std::unique_ptr<Acceptor> acceptor(new Acceptor);
  acceptor->address_ = address;
  const size_t colon = address.rfind(':');
  absl::Status status = InvalidArgument("an address is HOST:PORT or unix:PATH");
  if (address.starts_with("unix:")) {
    status = acceptor->BindPath(address.substr(5));
  } else if (int port = 0; colon != 0 && colon != std::string::npos &&
                           absl::SimpleAtoi(address.substr(colon + 1), &port) &&
                           std::in_range<uint16_t>(port)) {
    status = acceptor->BindPort(address.substr(0, colon), absl::StrCat(port));
  }
  if (status.ok() && listen(acceptor->listener_, SOMAXCONN) != 0) status = LastError();
  LINALGD_RETURN_IF_ERROR(WithContext("cannot listen on " + address, status));
  return acceptor;
}

absl::Status Acceptor::BindPath(const std::string& path) {
  sockaddr_un local{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(local.sun_path)) {
    return InvalidArgument("a socket's path has 1 to ", sizeof(local.sun_path) - 1, " bytes");
  }
  path.copy(local.sun_path, path.size());
  const auto* name = reinterpret_cast<const sockaddr*>(&local);

  // A server that was killed leaves a socket behind, which refuses connections.
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool refuses = connect(probe, name, sizeof(local)) != 0 && errno == ECONNREFUSED;
  close(probe);
  if (std::error_code ignored; refuses && std::filesystem::is_socket(path, ignored))
    unlink(path.c_str());

  listener_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (listener_ < 0 || bind(listener_, name, sizeof(local)) != 0) return LastError();
  path_ = path;
  return absl::OkStatus();
}

absl::Status Acceptor::BindPort(const std::string& host, const std::string& port) {
  const std::string bare =
      host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
  // Every client tries 127.0.0.1 for localhost, and not every one tries ::1.
  const addrinfo hints{.ai_family = bare == "localhost" ? AF_INET : AF_UNSPEC,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(bare.c_str(), port.c_str(), &hints, &first); error != 0) {
    return absl::UnavailableError(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> found(first, freeaddrinfo);
  listener_ = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (listener_ < 0) return LastError();
  SetOption(listener_, SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(listener_, IPPROTO_TCP, TCP_NODELAY, 1);  // Connections inherit it.
  if (found->ai_family == AF_INET6) SetOption(listener_, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  char picked[NI_MAXSERV] = {};
  if (bind(listener_, found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(listener_, found->ai_addr, &found->ai_addrlen) != 0 ||
      getnameinfo(found->ai_addr, found->ai_addrlen, nullptr, 0, picked, sizeof(picked),
                  NI_NUMERICSERV) != 0) {
    return LastError();
  }
  is_local_ = IsLoopback(*found->ai_addr);
  address_ = absl::StrCat(host, ":", picked);
  return absl::OkStatus();
}

void Acceptor::Start(std::function<void(int)> on_connection) {
  thread_ =
      std::jthread([this, on_connection = std::move(on_connection)](const std::stop_token& stop) {
        bool refusing = false;
        while (!stop.stop_requested()) {
          const int connection = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
          if (connection < 0) {
            // Out of descriptors, perhaps. Pending connections stay in the kernel's queue.
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
            continue;
          }
          try {
            if (!Admit(connection)) {
              const std::string why =
                  absl::StrCat(max_connections_.load(),
                               " connections are open, which is the limit (max_connections)");
              if (!std::exchange(refusing, true)) spdlog::warn("refusing connections: {}", why);
              Refuse(connection, why);
              continue;
            }
          } catch (const std::bad_alloc&) {
            close(connection);
            continue;
          }
          refusing = false;
          on_connection(connection);
        }
      });
}

bool Acceptor::Admit(int connection) {
  if (std::ssize(connections_) >= max_connections_) {
    std::erase_if(connections_,
                  [](const auto& entry) { return InodeOf(entry.first) != entry.second; });
  }
  if (std::ssize(connections_) >= max_connections_) return false;
  connections_[connection] = InodeOf(connection);
  return true;
}

Acceptor::~Acceptor() {
  if (listener_ < 0) return;
  thread_.request_stop();
  shutdown(listener_, SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
  if (!path_.empty()) unlink(path_.c_str());
  close(listener_);
}

}  // namespace linalgd::server
