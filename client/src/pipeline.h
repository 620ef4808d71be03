#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/src/connection.h"
#include "client/src/op_log.h"
#include "linalgd/client.h"

namespace linalgd::internal {

// An open session, as its arrays and factorizations share it. Callers send and receive in their own
// thread. One of its own sends the ops that would else wait for more, and renews the lease.
//
// Thread-safe, so that an owner can be dropped anywhere.
class Pipeline {
 public:
  using Build = absl::FunctionRef<void(v1::Op&)>;

  static absl::StatusOr<std::shared_ptr<Pipeline>> Open(const ConnectOptions& options);

  Pipeline(std::unique_ptr<Connection> connection, v1::OpenSessionResponse session,
           ConnectOptions options);

  const v1::Device& device() const { return session_.device(); }
  const std::string& replica() const { return session_.replica(); }
  const std::string& session_id() const { return session_.session_id(); }
  uint64_t NewHandle() { return ++last_handle_; }

  // Queues the op that `build` fills in.
  absl::Status Enqueue(Build build);
  // The same, and waits for its result.
  absl::StatusOr<v1::Result> Call(Build build);

  // Move the row-major bytes of a view in chunks, and wait for that.
  absl::Status Upload(const v1::View& destination, absl::Span<const std::byte> bytes);
  absl::Status Download(const v1::View& source, absl::Span<std::byte> bytes);

  // Frees all that the session holds. Later calls fail.
  void Close();

 private:
  using Move =
      absl::FunctionRef<absl::Status(uint64_t transfer, int lane, int64_t offset, int64_t size)>;

  // These two need the lock.
  absl::StatusOr<v1::Result> CallLocked(Build build);
  void Rouse();

  absl::Status Transfer(Build begin, int64_t size, Move move);
  void Attend(const std::stop_token& stop);

  const std::unique_ptr<Connection> connection_;
  const v1::OpenSessionResponse session_;
  const ConnectOptions options_;
  std::atomic<uint64_t> last_handle_ = 0;

  std::mutex mutex_;
  OpLog log_;
  int naps_left_ = 0;  // Above 0 while the attendant looks at the log by itself.
  std::condition_variable_any roused_;
  std::jthread attendant_;
};

}  // namespace linalgd::internal
