// Plain TCP on 127.0.0.1, below gRPC.
#pragma once

#include <atomic>
#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/sync/mutex.h"

namespace linalgd::test {

// Owns a descriptor.
class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  // Connects to the port of `address`, which is 127.0.0.1:PORT.
  explicit Socket(const std::string& address);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  int descriptor() const { return descriptor_; }
  bool Send(std::string_view bytes) const;
  // Up to `most` bytes as soon as there are any. Empty at the end.
  std::string Receive(size_t most = 1 << 16) const;

 private:
  const int descriptor_;
};

// Forwards connections to a server, and can cut each at a random byte.
class CuttingProxy {
 public:
  CuttingProxy(std::string target, uint64_t seed);
  ~CuttingProxy();

  const std::string& address() const { return address_; }
  int64_t cuts() const { return cuts_; }

  // From now on a connection is cut after 64 to `most_bytes` bytes, counting both directions. The
  // powers of two in between are equally likely. With 0 none is cut.
  void CutWithin(int64_t most_bytes) { most_bytes_ = most_bytes; }

 private:
  struct Link;

  void Accept();
  void Forward(Link& link, const Socket& from, const Socket& to);

  const std::string target_;
  const Socket listener_;
  const std::string address_;
  std::mt19937_64 random_;
  std::atomic<int64_t> most_bytes_ = 0;
  std::atomic<int64_t> cuts_ = 0;
  std::jthread acceptor_;
};

// Forwards connections to a server as a long link would. It holds back all bytes until both ends
// have been silent for 50 ms, and then delivers those of one direction, and next time the other. So
// a round carries what flow control lets be in flight, however slow the machine is.
class LockstepProxy {
 public:
  // The bytes of one round trip, to the server and from it.
  struct Round {
    int64_t up = 0;
    int64_t down = 0;
  };

  explicit LockstepProxy(std::string target);

  const std::string& address() const { return address_; }
  // Those since the last call.
  std::vector<Round> TakeRounds();

 private:
  void Run(const std::stop_token& stop);

  const std::string target_;
  const Socket listener_;
  const std::string address_;
  Mutex mutex_;
  std::vector<Round> rounds_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace linalgd::test
