#include "client/src/transport/bulk.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/array/status_macros.h"
#include "core/sync/mutex.h"
#include "proto/wire.h"

namespace linalgd::internal {
namespace {

using Move = absl::FunctionRef<absl::Status(int lane, int64_t offset, int64_t size)>;

// A smaller share is not worth a thread and a connection.
constexpr int64_t kBytesPerLane = 4 << 20;
// Long enough to hide the round trip that ends a call, short enough to keep the lanes even.
constexpr int64_t kMaxRangeBytes = 32 << 20;

// gRPC allocates and frees the memory of each chunk, and glibc would fault its pages in anew every
// time. It stops doing so once it has seen a larger block freed.
void KeepFreedChunks() {
  void* volatile block = std::malloc(16 * wire::kMaxChunkBytes);
  std::free(block);
}

absl::Status MoveRange(Move move, int lane, int64_t offset, int64_t end, RetryPolicy retry) {
  // After a failure the pieces shrink, so that even a connection that keeps breaking makes
  // progress.
  constexpr int64_t kSmallestPiece = 64 << 10;
  int64_t piece = end - offset;
  // Counts from the first failure since the last progress.
  std::optional<Deadline> deadline;
  while (offset < end) {
    const int64_t size = std::min(piece, end - offset);
    if (const absl::Status status = move(lane, offset, size); status.ok()) {
      offset += size;
      retry.Reset();
      deadline.reset();
    } else {
      if (!deadline) deadline = retry.NewDeadline();
      LINALGD_RETURN_IF_ERROR(retry.WaitBeforeRetry(status, *deadline));
      piece = std::max(piece / 4, kSmallestPiece);
    }
  }
  return absl::OkStatus();
}

}  // namespace

int LanesFor(int64_t size, int most) {
  static const int cores = std::max<int>(std::thread::hardware_concurrency(), 1);
  return std::clamp<int64_t>(size / kBytesPerLane, 1, std::min(most, cores));
}

absl::Status MoveInRanges(int64_t size, int lanes, const RetryPolicy& retry,
                          const std::function<void(int64_t, int64_t)>& on_progress, Move move) {
  static std::once_flag once;
  if (size >= kBytesPerLane) std::call_once(once, KeepFreedChunks);
  const int64_t chunks = (size + wire::kMaxChunkBytes - 1) / wire::kMaxChunkBytes;
  const int64_t range =
      std::min((chunks + lanes - 1) / lanes * wire::kMaxChunkBytes, kMaxRangeBytes);

  struct {
    Mutex mutex;
    absl::Status result ABSL_GUARDED_BY(mutex);
    int64_t assigned_bytes ABSL_GUARDED_BY(mutex) = 0;
    int64_t done_bytes ABSL_GUARDED_BY(mutex) = 0;
  } shared;
  const auto work = [&](int lane) {
    MutexLock lock(shared.mutex);
    while (shared.result.ok() && shared.assigned_bytes < size) {
      const int64_t offset = shared.assigned_bytes;
      const int64_t end = shared.assigned_bytes = std::min(offset + range, size);
      lock.unlock();
      const absl::Status status = MoveRange(move, lane, offset, end, retry);
      lock.lock();
      shared.result.Update(status);
      shared.done_bytes += end - offset;
      if (shared.result.ok() && on_progress) on_progress(shared.done_bytes, size);
    }
  };
  std::vector<std::jthread> others;
  for (int lane = 1; lane < lanes; ++lane) others.emplace_back(work, lane);
  work(0);
  others.clear();
  const MutexLock lock(shared.mutex);
  return shared.result;
}

}  // namespace linalgd::internal
