#include "tests/server/support/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <list>
#include <system_error>

namespace linalgd::test {
namespace {

void Check(int result) {
  if (result != 0) throw std::system_error(errno, std::generic_category());
}

int NewSocket() {
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  Check(setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
  return descriptor;
}

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Socket::Socket(const std::string& address) : descriptor_(NewSocket()) {
  const sockaddr_in name = Loopback(std::stoi(address.substr(address.rfind(':') + 1)));
  // A failure shows as a connection that ends at once.
  std::ignore = connect(descriptor_, reinterpret_cast<const sockaddr*>(&name), sizeof(name));
}

Socket::~Socket() { close(descriptor_); }

bool Socket::Send(std::string_view bytes) const {
  return send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string Socket::Receive(size_t most) const {
  std::string bytes(most, 0);
  bytes.resize(std::max<ssize_t>(TEMP_FAILURE_RETRY(recv(descriptor_, bytes.data(), most, 0)), 0));
  return bytes;
}

struct CuttingProxy::Link {
  Link(int accepted, const std::string& target, double draw)
      : client(accepted), server(target), share(draw) {}
  ~Link() { Break(); }

  // Returns whether it was whole.
  bool Break() {
    const bool was_whole = !broken.exchange(true);
    shutdown(client.descriptor(), SHUT_RDWR);
    shutdown(server.descriptor(), SHUT_RDWR);
    return was_whole;
  }

  const Socket client;
  const Socket server;
  const double share;  // Where it is cut, from 0 to 1.
  std::atomic<int64_t> passed = 0;
  std::atomic<bool> broken = false;
  std::jthread up;
  std::jthread down;
};

CuttingProxy::CuttingProxy(std::string target, uint64_t seed)
    : target_(std::move(target)), listener_(NewSocket()), random_(seed) {
  sockaddr_in name = Loopback(0);
  socklen_t size = sizeof(name);
  Check(bind(listener_.descriptor(), reinterpret_cast<sockaddr*>(&name), size));
  Check(getsockname(listener_.descriptor(), reinterpret_cast<sockaddr*>(&name), &size));
  Check(listen(listener_.descriptor(), SOMAXCONN));
  address_ = "127.0.0.1:" + std::to_string(ntohs(name.sin_port));
  acceptor_ = std::jthread([this] { Accept(); });
}

CuttingProxy::~CuttingProxy() { shutdown(listener_.descriptor(), SHUT_RDWR); }

void CuttingProxy::Accept() {
  std::list<Link> links;
  for (int client;
       (client = accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    links.remove_if([](const Link& link) { return link.broken.load(); });
    Link& link = links.emplace_back(client, target_, std::uniform_real_distribution()(random_));
    link.up = std::jthread([this, &link] { Forward(link, link.client, link.server); });
    link.down = std::jthread([this, &link] { Forward(link, link.server, link.client); });
  }
}

void CuttingProxy::Forward(Link& link, const Socket& from, const Socket& to) {
  for (std::string bytes; !(bytes = from.Receive()).empty();) {
    int64_t room = std::ssize(bytes);
    if (const int64_t most = most_bytes_; most > 0) {
      const auto limit = static_cast<int64_t>(64 * std::pow(most / 64.0, link.share));
      room = std::clamp<int64_t>(limit - link.passed.fetch_add(room), 0, room);
    }
    if (!to.Send(std::string_view(bytes).substr(0, room))) break;
    if (room < std::ssize(bytes)) {
      if (link.Break()) ++cuts_;
      break;
    }
  }
  link.Break();
}

}  // namespace linalgd::test
