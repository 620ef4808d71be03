// CUDA's streams, events and memory pools, with owners.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/cuda/runtime/wait_limit.h"
#include "core/runtime/memory.h"
#include "core/sync/mutex.h"

namespace linalgd::core {

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* handle) const { kDestroy(handle); }
};

using OwnedEvent = std::unique_ptr<CUevent_st, Destroyer<cudaEventDestroy>>;
using OwnedStream = std::unique_ptr<CUstream_st, Destroyer<cudaStreamDestroy>>;
using OwnedPool = std::unique_ptr<CUmemPoolHandle_st, Destroyer<cudaMemPoolDestroy>>;

// These make their objects on the current GPU. Events keep no time, and streams do not block.
absl::StatusOr<OwnedEvent> NewEvent(unsigned flags = 0);
// The blocks of a stream of high priority start before those that wait in another.
absl::StatusOr<OwnedStream> NewCudaStream(bool high_priority);

// Makes what `later` gets from now on wait for what `earlier` has, by way of `event`.
absl::Status Follow(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event);

// A pool that keeps up to `kept_bytes` for reuse, and never makes one stream wait for another.
absl::StatusOr<OwnedPool> NewMemoryPool(int ordinal, int64_t kept_bytes);

// Whether the work before `event` has ended. On a lost device all work has.
bool HasPassed(cudaEvent_t event);

// Pinned words, in one of which a kernel leaves its queue's id when a wait runs out. Queues may
// share a word.
class WaitFlags {
 public:
  static absl::StatusOr<WaitFlags> Create();

  uint64_t* Of(uint64_t queue_id) const { return words_.get() + queue_id % kCount; }

 private:
  static constexpr size_t kCount = 1 << 16;

  std::unique_ptr<uint64_t, Destroyer<cudaFreeHost>> words_;
};

// A CUDA stream, and memory in its order. The blocks keep the stream alive. Thread-safe.
class Queue final : public Allocator {
 public:
  Queue(int ordinal, cudaMemPool_t pool, OwnedStream stream, const WaitFlags& flags);
  ~Queue() override;

  // Makes the GPU the calling thread's current one, which every use of the result needs.
  cudaStream_t Enter() const;
  // Unlike a cudaStream_t, never reused. Above 0.
  uint64_t id() const { return id_; }
  kernels::WaitLimit wait_limit() const { return {wait_flag_, id_}; }

  // Waits for `event`, recorded in this stream, or without one for all that is queued. Spins first,
  // since sleeping costs more than a small kernel. Fails for good once a kernel's wait has run out.
  absl::Status Wait(cudaEvent_t event = nullptr) const;

  // Runs `work`, and lets what it queues from this thread give way to the work of other queues: it
  // goes to a stream of low priority, but keeps its place in this queue's order. That costs a few
  // microseconds. For one thread at a time.
  absl::Status InBackground(absl::FunctionRef<absl::Status()> work);

  absl::StatusOr<std::byte*> Allocate(int64_t size) override;
  void Deallocate(std::byte* data, int64_t size) override;

 private:
  absl::Status Await(cudaEvent_t event) const;

  const int ordinal_;
  const cudaMemPool_t pool_;
  const OwnedStream stream_;
  const uint64_t id_;
  uint64_t* const wait_flag_;
  mutable std::atomic<bool> wait_ran_out_ = false;
  OwnedStream background_;  // Made at first use.
  // A few freed blocks of the least size, as of a mean, which spare the driver's two calls.
  Mutex spares_mutex_;
  std::vector<std::byte*> spares_ ABSL_GUARDED_BY(spares_mutex_);
};

}  // namespace linalgd::core
