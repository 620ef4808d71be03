#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/src/op_log.h"
#include "client/src/transport/connection.h"
#include "core/sync/mutex.h"
#include "linalgd/client.h"

namespace linalgd::internal {

// An open session, as its arrays and factorizations share it. Callers send and receive in their own
// thread. A background thread sends the batches that no caller fills, and renews the lease.
//
// While a thread has a Recording of it, that thread's ops go there, and its waits are refused.
//
// Thread-safe.
class Pipeline {
 public:
  using Build = absl::FunctionRef<void(v1::Op&)>;

  static absl::StatusOr<std::shared_ptr<Pipeline>> Open(const ConnectOptions& options);

  Pipeline(std::unique_ptr<Connection> connection, v1::OpenSessionResponse session,
           ConnectOptions options);

  const v1::Device& device() const { return session_.device(); }
  const std::string& replica() const { return session_.replica(); }
  const std::string& session_id() const { return session_.session_id(); }
  uint64_t NewHandle();

  // Queues the op that `build` fills in.
  absl::Status Enqueue(Build build) ABSL_LOCKS_EXCLUDED(mutex_);
  // The same, and waits for its result.
  absl::StatusOr<v1::Result> Call(Build build) ABSL_LOCKS_EXCLUDED(mutex_);
  // Frees a handle before the next op. Never waits, so that on_progress may drop an array.
  void Free(uint64_t handle) ABSL_LOCKS_EXCLUDED(flusher_mutex_);

  // Move the row-major bytes of a view in chunks, and wait for that.
  absl::Status Upload(const v1::View& destination, const HostView& source);
  absl::Status Download(const v1::View& source, const MutableHostView& destination);

  // Frees all that the session holds. Later calls fail.
  void Close() ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  using Move =
      absl::FunctionRef<absl::Status(uint64_t transfer, int lane, int64_t offset, int64_t size)>;

  absl::StatusOr<v1::Result> CallLocked(Build build, Deadline deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Transfer(Build begin, int64_t size, Move move) ABSL_LOCKS_EXCLUDED(mutex_);

  // Has the background thread send the batch soon, unless a caller does so first.
  void ScheduleFlush() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flusher_mutex_);
  void ScheduleFlushOfRest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Moves `freed_` into the log.
  void QueueFrees() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RunFlusher(const std::stop_token& stop) ABSL_LOCKS_EXCLUDED(mutex_);

  const std::unique_ptr<Connection> connection_;
  const v1::OpenSessionResponse session_;
  const ConnectOptions options_;
  std::atomic<uint64_t> last_handle_ = 0;
  std::atomic_flag closed_;

  // A caller holds it for as long as it waits for the server.
  Mutex mutex_;
  OpLog log_ ABSL_GUARDED_BY(mutex_);

  // Nobody waits for the server while holding it.
  Mutex flusher_mutex_ ABSL_ACQUIRED_AFTER(mutex_);
  std::vector<uint64_t> freed_ ABSL_GUARDED_BY(flusher_mutex_);
  // Above 0 the flusher polls the log. At 0 it sleeps until `flush_scheduled_` is notified.
  int polls_left_ ABSL_GUARDED_BY(flusher_mutex_) = 0;
  std::condition_variable_any flush_scheduled_;
  std::jthread flusher_;
};

}  // namespace linalgd::internal
