// The C++ client of linalgd. Include this header and link linalgd::client.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/array/status_macros.h"
#include "linalgd/array.h"
#include "linalgd/factorization.h"
#include "linalgd/local_server.h"

namespace linalgd {

struct ConnectOptions {
  // HOST:PORT or unix:PATH. Empty means LINALGD_ADDRESS, or else 127.0.0.1:50051.
  std::string address;
  // How long the session outlives a lost connection. Zero means the server's default.
  std::chrono::milliseconds lease{0};
  // Called as a large upload or download advances, from one thread at a time.
  std::function<void(int64_t done_bytes, int64_t total_bytes)> on_progress;
};

struct DeviceStatus {
  std::string id;    // "cpu" or "cuda:0".
  std::string name;  // Such as "NVIDIA H200".
  int64_t memory_used_bytes = 0;
  int64_t memory_limit_bytes = 0;
};

struct ServerStatus {
  std::string version;
  int64_t sessions = 0;
  int64_t memory_used_bytes = 0;
  int64_t memory_limit_bytes = 0;
  std::vector<DeviceStatus> devices;
};

// Asks a server how it is doing, without opening a session.
absl::StatusOr<ServerStatus> GetServerStatus(const ConnectOptions& options = {});

// What can be published: a snapshot of a view, or a factorization. A lone object has the key "".
using Publishable = std::variant<ArrayView, const Factorization*>;

// One generation of a published name, by key. Read-only.
struct Attachment {
  uint64_t generation = 0;
  std::map<std::string, Array> arrays;
  std::map<std::string, Factorization> factorizations;
};

struct PublishedName {
  std::string name;
  uint64_t generation = 0;
};

// One ordered queue of work on a server. Move-only; dropping it frees all that it holds.
//
// A session and its arrays serve one thread at a time. Sessions are cheap and run side by side, so
// give each thread its own. The lease is renewed in the background.
class Session {
 public:
  static absl::StatusOr<Session> Connect(const ConnectOptions& options = {});
  // Connects to a LocalServer of its own, started with `server_flags`. Ignores options.address.
  static absl::StatusOr<Session> Local(const std::vector<std::string>& server_flags = {},
                                       ConnectOptions options = {});

  Session(Session&&) noexcept = default;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // The id and the name of the device that this session computes on.
  const std::string& device_id() const;
  const std::string& device_name() const;

  absl::StatusOr<Array> AsArray(const HostArray& source);
  absl::StatusOr<Array> Zeros(const Shape& shape, DType dtype = DType::kF64);
  absl::StatusOr<Array> Full(const Shape& shape, const Scalar& value, DType dtype = DType::kF64);
  absl::StatusOr<Array> Eye(int64_t order, DType dtype = DType::kF64);

  // Factorizes a matrix or a batch [..., m, n], and leaves it as it is.
  absl::StatusOr<Factorization> Factorize(const ArrayView& a, Method method,
                                          const FactorizeOptions& options = {});

  // Shares `objects` under `name`, in place of what it held, and returns the new generation. They
  // outlive this session but not the server. These four calls wait.
  absl::StatusOr<uint64_t> Publish(const std::string& name,
                                   const std::map<std::string, Publishable>& objects);
  // Copies nothing, and keeps its generation alive until it is dropped.
  absl::StatusOr<Attachment> Attach(const std::string& name);
  absl::Status Unpublish(const std::string& name);
  absl::StatusOr<std::vector<PublishedName>> ListPublished();

  // Waits for all queued work and returns its first failure. The session goes on after one.
  absl::Status Synchronize();

 private:
  Session() = default;

  // Before the pipeline, so that the server stops last.
  std::unique_ptr<LocalServer> local_server_;
  std::shared_ptr<internal::Pipeline> pipeline_;
};

}  // namespace linalgd
