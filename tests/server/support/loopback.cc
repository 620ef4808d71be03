#include "tests/server/support/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <deque>
#include <list>
#include <system_error>
#include <utility>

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

// Returns the address, on a free port.
std::string Listen(const Socket& listener) {
  sockaddr_in name = Loopback(0);
  socklen_t size = sizeof(name);
  Check(bind(listener.descriptor(), reinterpret_cast<sockaddr*>(&name), size));
  Check(getsockname(listener.descriptor(), reinterpret_cast<sockaddr*>(&name), &size));
  Check(listen(listener.descriptor(), SOMAXCONN));
  return "127.0.0.1:" + std::to_string(ntohs(name.sin_port));
}

// One end of a connection through a LockstepProxy, and what has come from it.
struct End {
  explicit End(const auto& peer) : socket(peer) {}

  const Socket socket;
  std::string held;
  bool is_closed = false;
};

// Accepts and reads until all is silent. The client of a connection has an even place in `ends`,
// and its server the next.
void Collect(const Socket& listener, const std::string& target, std::deque<End>& ends) {
  constexpr int kSilenceMs = 50;
  while (true) {
    std::vector<pollfd> inputs;
    inputs.reserve(ends.size() + 1);
    for (const End& end : ends)
      inputs.push_back({end.is_closed ? -1 : end.socket.descriptor(), POLLIN, 0});
    inputs.push_back({listener.descriptor(), POLLIN, 0});
    if (poll(inputs.data(), inputs.size(), kSilenceMs) <= 0) return;
    for (size_t i = 0; i < ends.size(); ++i) {
      if (inputs[i].revents == 0) continue;
      const std::string bytes = ends[i].socket.Receive();
      ends[i].held += bytes;
      ends[i].is_closed = bytes.empty();
    }
    if (inputs.back().revents != 0) {
      ends.emplace_back(accept4(listener.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
      ends.emplace_back(target);
    }
  }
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
    : target_(std::move(target)),
      listener_(NewSocket()),
      address_(Listen(listener_)),
      random_(seed) {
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

LockstepProxy::LockstepProxy(std::string target)
    : target_(std::move(target)),
      listener_(NewSocket()),
      address_(Listen(listener_)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

std::vector<LockstepProxy::Round> LockstepProxy::TakeRounds() {
  const MutexLock lock(mutex_);
  return std::exchange(rounds_, {});
}

void LockstepProxy::Run(const std::stop_token& stop) {
  std::deque<End> ends;
  for (size_t side = 0; !stop.stop_requested(); side ^= 1) {
    Collect(listener_, target_, ends);
    {
      const MutexLock lock(mutex_);
      if (side == 0 || rounds_.empty()) rounds_.emplace_back();
      int64_t& count = side == 0 ? rounds_.back().up : rounds_.back().down;
      for (size_t i = side; i < ends.size(); i += 2) count += std::ssize(ends[i].held);
    }
    for (size_t i = side; i < ends.size(); i += 2) {
      const Socket& to = ends[i ^ 1].socket;
      to.Send(std::exchange(ends[i].held, {}));
      if (ends[i].is_closed) shutdown(to.descriptor(), SHUT_WR);
    }
  }
}

}  // namespace linalgd::test
