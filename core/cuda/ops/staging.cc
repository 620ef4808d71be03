#include "core/cuda/ops/staging.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

#include "core/cuda/ops/loops.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/sync/mutex.h"

namespace linalgd::core {
namespace {

constexpr size_t kTinyBytes = 256;
// A small buffer holds one f64 right-hand side of order 16,384.
constexpr size_t kSmallBytes = 128 << 10;
constexpr int kSmallCount = 128;
constexpr size_t kLargeBytes = 1 << 20;
constexpr int kLargeCount = 48;

struct Slot {
  std::byte* data = nullptr;
  OwnedEvent copied;  // Follows the last copy that used `data`.
  bool busy = false;  // Whether that copy may still be running.
};

absl::Status QueueCopy(cudaStream_t stream, std::byte* to, const std::byte* from, size_t size,
                       cudaMemcpyKind kind, Slot& slot) {
  slot.busy = true;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemcpyAsync(to, from, size, kind, stream));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventRecord(slot.copied.get(), stream));
  return absl::OkStatus();
}

// The same into the slot, by a kernel, which spares the hand-over to a copy engine.
absl::Status QueueTinyDownload(cudaStream_t stream, const std::byte* from, int64_t size,
                               Slot& slot) {
  slot.busy = true;
  const Loops bytes = {.axes = {{size, {1, 1}}}};
  const kernels::ElementwisePlan plan = {
      .out = slot.data, .in = {from}, .indexer = bytes.ToIndexer(), .count = size};
  LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchMove(stream, plan, 1));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventRecord(slot.copied.get(), stream));
  return absl::OkStatus();
}

}  // namespace

// Buffers of one size. They are handed back while their copies are still queued.
class Staging::BufferPool {
 public:
  struct HandBack {
    void operator()(Slot* slot) const {
      const MutexLock lock(pool->mutex_);
      if (slot->busy) {
        pool->returned_.push_back(slot);
      } else {
        pool->idle_.push_back(slot);
      }
    }
    BufferPool* pool;
  };
  using Lease = std::unique_ptr<Slot, HandBack>;

  absl::Status Allocate(size_t bytes, int count) {
    void* pinned = nullptr;
    LINALGD_RETURN_IF_CUDA_ERROR(cudaHostAlloc(&pinned, bytes * count, cudaHostAllocDefault));
    pinned_.reset(pinned);
    const MutexLock lock(mutex_);
    slots_.resize(count);
    for (int i = 0; i < count; ++i) {
      slots_[i].data = static_cast<std::byte*>(pinned) + i * bytes;
      LINALGD_ASSIGN_OR_RETURN(slots_[i].copied, NewEvent());
      idle_.push_back(&slots_[i]);
    }
    return absl::OkStatus();
  }

  // Null if none is free. Prefers a buffer that was used lately, which is still in the cache.
  Lease TryTake() {
    constexpr size_t kMostQueries = 2;
    MutexLock lock(mutex_);
    for (size_t i = 0; i < std::min(returned_.size(), kMostQueries); ++i) {
      Slot* const slot = returned_.front();
      returned_.pop_front();
      // The driver can keep a caller waiting, which must not hold up the other streams' transfers.
      lock.unlock();
      slot->busy = !HasPassed(slot->copied.get());
      if (!slot->busy) return {slot, {this}};
      lock.lock();
      returned_.push_back(slot);
    }
    if (idle_.empty()) return {nullptr, {this}};
    Slot* const slot = idle_.back();
    idle_.pop_back();
    return {slot, {this}};
  }

  // The caller holds no other buffer.
  Lease Take() {
    while (true) {
      if (Lease lease = TryTake()) return lease;
      std::this_thread::yield();
    }
  }

 private:
  std::unique_ptr<void, Destroyer<cudaFreeHost>> pinned_;
  std::vector<Slot> slots_;
  Mutex mutex_;
  std::vector<Slot*> idle_ ABSL_GUARDED_BY(mutex_);
  std::deque<Slot*> returned_ ABSL_GUARDED_BY(mutex_);
};

Staging::Staging()
    : small_(std::make_unique<BufferPool>()), large_(std::make_unique<BufferPool>()) {}

Staging::~Staging() = default;

absl::StatusOr<std::unique_ptr<Staging>> Staging::Create() {
  std::unique_ptr<Staging> staging(new Staging());
  LINALGD_RETURN_IF_ERROR(staging->small_->Allocate(kSmallBytes, kSmallCount));
  LINALGD_RETURN_IF_ERROR(staging->large_->Allocate(kLargeBytes, kLargeCount));
  return staging;
}

absl::Status Staging::Upload(const Queue& queue, absl::Span<const std::byte> source,
                             std::byte* destination) {
  if (source.empty()) return absl::OkStatus();
  cudaStream_t stream = queue.Enter();
  const auto send = [&](Slot& slot, size_t offset) {
    const size_t size = std::min(source.size() - offset, kLargeBytes);
    std::memcpy(slot.data, source.data() + offset, size);
    return QueueCopy(stream, destination + offset, slot.data, size, cudaMemcpyHostToDevice, slot);
  };
  if (source.size() <= kSmallBytes) {
    if (const BufferPool::Lease lease = small_->TryTake()) return send(*lease, 0);
  }
  LINALGD_RETURN_IF_ERROR(queue.Wait());
  for (size_t offset = 0; offset < source.size(); offset += kLargeBytes) {
    LINALGD_RETURN_IF_ERROR(send(*large_->Take(), offset));
  }
  return absl::OkStatus();
}

absl::Status Staging::Download(const Queue& queue, const std::byte* source,
                               absl::Span<std::byte> destination) {
  if (destination.empty()) return queue.Wait();
  cudaStream_t stream = queue.Enter();
  const auto size_at = [&](size_t offset) {
    return std::min(destination.size() - offset, kLargeBytes);
  };
  const auto request = [&](Slot& slot, size_t offset) {
    return QueueCopy(stream, slot.data, source + offset, size_at(offset), cudaMemcpyDeviceToHost,
                     slot);
  };
  const auto collect = [&](Slot& slot, size_t offset) {
    LINALGD_RETURN_IF_ERROR(queue.Wait(slot.copied.get()));
    slot.busy = false;
    std::memcpy(destination.data() + offset, slot.data, size_at(offset));
    return absl::OkStatus();
  };
  if (destination.size() <= kSmallBytes) {
    if (const BufferPool::Lease lease = small_->TryTake()) {
      LINALGD_RETURN_IF_ERROR(destination.size() <= kTinyBytes
                                  ? QueueTinyDownload(stream, source, destination.size(), *lease)
                                  : request(*lease, 0));
      return collect(*lease, 0);
    }
  }
  LINALGD_RETURN_IF_ERROR(queue.Wait());
  BufferPool::Lease ahead = {nullptr, {large_.get()}};
  for (size_t offset = 0; offset < destination.size(); offset += kLargeBytes) {
    BufferPool::Lease current = std::exchange(ahead, nullptr);
    if (!current) {
      current = large_->Take();
      LINALGD_RETURN_IF_ERROR(request(*current, offset));
    }
    // With a second buffer, the GPU fetches the next piece while this one is copied out.
    if (offset + kLargeBytes < destination.size()) ahead = large_->TryTake();
    if (ahead) LINALGD_RETURN_IF_ERROR(request(*ahead, offset + kLargeBytes));
    LINALGD_RETURN_IF_ERROR(collect(*current, offset));
  }
  return absl::OkStatus();
}

}  // namespace linalgd::core
