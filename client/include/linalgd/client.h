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
#include "core/array/index_rules.h"
#include "core/array/status_macros.h"
#include "linalgd/array.h"
#include "linalgd/bindings.h"
#include "linalgd/factorization.h"
#include "linalgd/local_server.h"
#include "linalgd/program.h"

namespace linalgd {

// Any of the files implies `enabled`. They are PEM, and one that is not given is taken from
// LINALGD_TLS_CA, LINALGD_TLS_CERT or LINALGD_TLS_KEY. LINALGD_TLS=1 enables TLS too.
struct TlsOptions {
  bool enabled = false;
  // Who vouches for the server. Empty means the system's authorities.
  std::string ca_file;
  // This client's own certificate and key, for a server that asks for them.
  std::string cert_file;
  std::string key_file;
};

struct ConnectOptions {
  // HOST:PORT or unix:PATH. Empty means LINALGD_ADDRESS, or else 127.0.0.1:50051.
  std::string address;
  // The tenant's bearer token. Empty means LINALGD_TOKEN, or else none.
  std::string token;
  TlsOptions tls;
  // The id of the server's device to compute on. Empty means the one with the most room.
  std::string device;
  // Behind a proxy, the server to talk to, by name. Empty leaves the choice to the proxy.
  std::string replica;
  // How long the session outlives a lost connection. Zero means the server's default.
  std::chrono::milliseconds lease{0};
  // A large upload or download spreads over up to this many connections, from 1 to 32.
  int max_connections = 8;
  // Called as a large upload or download advances, from one thread at a time. It may drop arrays;
  // any other use of the session fails in it.
  std::function<void(int64_t done_bytes, int64_t total_bytes)> on_progress;
  // How long one call may wait for the server before it fails with DEADLINE_EXCEEDED, which leaves
  // the session usable. A transfer may take longer while it advances. Zero means no limit.
  std::chrono::milliseconds timeout{0};
};

struct DeviceStatus {
  std::string id;    // "cpu" or "cuda:0".
  std::string name;  // Such as "NVIDIA H200".
  int64_t memory_used_bytes = 0;
  int64_t memory_limit_bytes = 0;
  int64_t sessions = 0;
};

struct ServerStatus {
  std::string version;
  std::string replica;
  int64_t sessions = 0;
  int64_t memory_used_bytes = 0;
  int64_t memory_limit_bytes = 0;
  std::vector<DeviceStatus> devices;
  // Summed over all calls so far: waiting for their session's turn, and running their ops.
  double waiting_seconds = 0;
  double computing_seconds = 0;
};

struct SessionSummary {
  uint64_t number = 0;
  std::string tenant;
  std::string peer;
  int64_t memory_used_bytes = 0;
  std::chrono::milliseconds age{0};
  std::string device;
  // How long its long ops have run on the device, and have waited in the device's queue.
  double device_seconds = 0;
  double queued_seconds = 0;
};

// Asks a server how it is doing, without opening a session.
absl::StatusOr<ServerStatus> GetServerStatus(const ConnectOptions& options = {});
// The sessions of the caller's tenant, or for an admin all of them.
absl::StatusOr<std::vector<SessionSummary>> ListSessions(const ConnectOptions& options = {});
// Closes the session of that number. Only for an admin.
absl::Status EvictSession(uint64_t number, const ConnectOptions& options = {});

// What can be published: a snapshot of a view, or a factorization. A lone object has the key "".
using Publishable = std::variant<ArrayView, const Factorization*>;

// One generation of a published name, by key. Read-only.
struct Attachment {
  uint64_t generation = 0;
  std::map<std::string, Array> arrays;
  std::map<std::string, Factorization> factorizations;
  std::map<std::string, Program> programs;
};

struct PublishedName {
  std::string name;
  uint64_t generation = 0;
  int64_t stored_bytes = 0;  // What it takes in the server's store. 0 without one.
};

namespace internal {

template <>
inline constexpr auto kFirstMembers<SessionSummary> =
    std::tuple{&SessionSummary::number, &SessionSummary::tenant,
               &SessionSummary::peer,   &SessionSummary::memory_used_bytes,
               &SessionSummary::age,    &SessionSummary::device};
template <>
inline constexpr auto kFirstMembers<Attachment> =
    std::tuple{&Attachment::generation, &Attachment::arrays, &Attachment::factorizations};
template <>
inline constexpr auto kFirstMembers<PublishedName> =
    std::tuple{&PublishedName::name, &PublishedName::generation};
template <>
inline constexpr auto kFirstMembers<FactorizationType> =
    std::tuple{&FactorizationType::method, &FactorizationType::input};
template <>
inline constexpr auto kFirstMembers<ConnectOptions> = std::tuple{
    &ConnectOptions::address,         &ConnectOptions::token,      &ConnectOptions::tls,
    &ConnectOptions::device,          &ConnectOptions::replica,    &ConnectOptions::lease,
    &ConnectOptions::max_connections, &ConnectOptions::on_progress};
template <>
inline constexpr auto kFirstMembers<FactorizeOptions> = std::tuple{&FactorizeOptions::tolerance};
template <>
inline constexpr auto kFirstMembers<SolveOptions> =
    std::tuple{&SolveOptions::vectors, &SolveOptions::transpose, &SolveOptions::factor,
               &SolveOptions::allow_failed};

}  // namespace internal

// One ordered queue of work on a server. Move-only; dropping it frees all that it holds.
//
// Sessions are cheap and run side by side, so give each thread its own. Threads that share one take
// turns, and each hears only of its own ops that failed or were skipped. The lease is renewed in
// the background.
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
  // The name of the server that holds this session.
  const std::string& replica() const;

  absl::StatusOr<Array> AsArray(const HostArray& source);
  // The same from the caller's memory. The new array is row-major, whatever the source's strides.
  absl::StatusOr<Array> Upload(const HostView& source);
  absl::StatusOr<Array> Zeros(const Shape& shape, DType dtype = DType::kF64);
  absl::StatusOr<Array> Full(const Shape& shape, const Scalar& value, DType dtype = DType::kF64);
  absl::StatusOr<Array> Eye(int64_t order, DType dtype = DType::kF64);
  // The same options give the same numbers: to draw new ones, advance the position by the count of
  // those drawn so far.
  absl::StatusOr<Array> Random(Distribution distribution, const Shape& shape,
                               const RandomOptions& options, DType dtype = DType::kF64);

  // Factorizes a matrix or a batch [..., m, n], and leaves it as it is.
  absl::StatusOr<Factorization> Factorize(const ArrayView& a, Method method,
                                          const FactorizeOptions& options = {});
  // The factorization whose factor is a triangle of `triangle`. `method` is kCholesky for an L with
  // A = L L^H, or kLower or kUpper for a triangular A.
  absl::StatusOr<Factorization> FromTriangle(const ArrayView& triangle, Method method) {
    return Factorize(triangle, method, {.from_triangle = true});
  }

  // Calls `body` once. What it asks of this session, in this thread, is not run but becomes a
  // program, so any call that waits fails in it. The program holds the session's arrays and
  // factorizations that it uses, and sees later writes to them. What `body` creates has no meaning
  // outside it. Waits.
  absl::StatusOr<Program> Record(const std::function<absl::Status(Recorder&)>& body);

  // Shares `objects` under `name`, in place of what it held, and returns the new generation. They
  // outlive this session, and the server too if it has a store. Each of `programs` goes with
  // snapshots of the arrays that it holds. These calls wait.
  absl::StatusOr<uint64_t> Publish(const std::string& name,
                                   const std::map<std::string, Publishable>& objects,
                                   const std::map<std::string, const Program*>& programs = {});
  // Copies nothing, and keeps its generation alive until it is dropped.
  absl::StatusOr<Attachment> Attach(const std::string& name);
  // Attaches `name`. Where this server does not have it, first calls `publish`, which must publish
  // it. This is how a worker gets an object on whichever replica it lands.
  absl::StatusOr<Attachment> Attach(const std::string& name,
                                    const std::function<absl::Status(Session&)>& publish);
  absl::Status Unpublish(const std::string& name);
  absl::StatusOr<std::vector<PublishedName>> ListPublished();

  // Waits for all queued work. Returns the first failure of this thread's, or else of a thread that
  // has ended. The session goes on after one.
  absl::Status Synchronize();

  // Frees all that the session holds, before it is dropped. Any thread may call this, to end
  // another's wait: that call and all later ones fail.
  void Close();

 private:
  Session() = default;

  // Before the pipeline, so that the server stops last.
  std::unique_ptr<LocalServer> local_server_;
  std::shared_ptr<internal::Pipeline> pipeline_;
};

}  // namespace linalgd
