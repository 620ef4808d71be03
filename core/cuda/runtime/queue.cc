#include "core/cuda/runtime/queue.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/cuda/runtime/cuda_graph.h"
#include "core/cuda/runtime/cuda_status.h"

namespace linalgd::core {
namespace {

// Waking up takes as long as a small solve, and in a virtual machine up to 0.2 ms. So every wait
// spins briefly, and while cores are plentiful, until waking up is a small part of it.
constexpr std::chrono::microseconds kShortSpin(100);
constexpr std::chrono::microseconds kLongSpin(3000);

// The first answer of `query` that is not cudaErrorNotReady, unless that takes too long.
cudaError_t Spin(const auto& query) {
  static const unsigned most_spinners = std::max(std::thread::hardware_concurrency() / 4, 1U);
  static std::atomic<unsigned> waiters = 0;
  const auto start = std::chrono::steady_clock::now();
  ++waiters;
  cudaError_t state = query();
  while (state == cudaErrorNotReady && std::chrono::steady_clock::now() - start <
                                           (waiters <= most_spinners ? kLongSpin : kShortSpin)) {
    state = query();
  }
  --waiters;
  return state;
}

uint64_t NextQueueId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

// The queue within whose InBackground this thread is.
thread_local const Queue* in_background = nullptr;

}  // namespace

absl::Status Follow(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event) {
  if (later == earlier) return absl::OkStatus();
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventRecord(event, earlier));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaStreamWaitEvent(later, event));
  return absl::OkStatus();
}

absl::StatusOr<OwnedEvent> NewEvent(unsigned flags) {
  cudaEvent_t event = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventCreateWithFlags(&event, flags | cudaEventDisableTiming));
  return OwnedEvent(event);
}

absl::StatusOr<OwnedStream> NewCudaStream(bool high_priority) {
  int least = 0;
  int greatest = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  cudaStream_t stream = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                                            high_priority ? greatest : least));
  return OwnedStream(stream);
}

absl::StatusOr<OwnedPool> NewMemoryPool(int ordinal, int64_t kept_bytes) {
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, ordinal};
  cudaMemPool_t pool = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemPoolCreate(&pool, &properties));
  OwnedPool owned(pool);
  uint64_t threshold = kept_bytes;
  int off = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(
      cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  LINALGD_RETURN_IF_CUDA_ERROR(
      cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &off));
  return owned;
}

bool HasPassed(cudaEvent_t event) { return cudaEventQuery(event) != cudaErrorNotReady; }

absl::StatusOr<WaitFlags> WaitFlags::Create() {
  void* pinned = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(
      cudaHostAlloc(&pinned, kCount * sizeof(uint64_t), cudaHostAllocDefault));
  WaitFlags flags;
  flags.words_.reset(static_cast<uint64_t*>(pinned));
  std::fill_n(flags.words_.get(), kCount, 0);
  return flags;
}

Queue::Queue(int ordinal, cudaMemPool_t pool, OwnedStream stream, const WaitFlags& flags)
    : ordinal_(ordinal),
      pool_(pool),
      stream_(std::move(stream)),
      id_(NextQueueId()),
      wait_flag_(flags.Of(id_)) {}

Queue::~Queue() {
  for (std::byte* const spare : spares_) cudaFreeAsync(spare, Enter());
}

cudaStream_t Queue::Enter() const {
  // This fails only on a lost device, which the next call reports.
  cudaSetDevice(ordinal_);
  if (cudaStream_t captured = CudaGraph::CapturedStream()) return captured;
  return in_background == this ? background_.get() : stream_.get();
}

absl::Status Queue::InBackground(absl::FunctionRef<absl::Status()> work) {
  if (in_background != nullptr || CudaGraph::CapturedStream() != nullptr) return work();
  cudaStream_t foreground = Enter();
  if (!background_) {
    LINALGD_ASSIGN_OR_RETURN(background_, NewCudaStream(/*high_priority=*/false));
  }
  LINALGD_ASSIGN_OR_RETURN(const OwnedEvent event, NewEvent());
  LINALGD_RETURN_IF_ERROR(Follow(background_.get(), foreground, event.get()));
  in_background = this;
  const absl::Cleanup leave = [] { in_background = nullptr; };
  absl::Status status = work();
  status.Update(Follow(foreground, background_.get(), event.get()));
  return status;
}

absl::Status Queue::Wait(cudaEvent_t event) const {
  LINALGD_RETURN_IF_ERROR(CudaGraph::RefuseInCapture("a wait"));
  LINALGD_RETURN_IF_ERROR(Await(event));
  if (std::atomic_ref(*wait_flag_).load() == id_) wait_ran_out_ = true;
  if (!wait_ran_out_) return absl::OkStatus();
  return absl::InternalError(
      "a kernel gave up waiting for another part of the GPU, so nothing that this session holds "
      "can "
      "be trusted; open a new one");
}

absl::Status Queue::Await(cudaEvent_t event) const {
  cudaStream_t stream = Enter();
  const cudaError_t state =
      Spin([&] { return event != nullptr ? cudaEventQuery(event) : cudaStreamQuery(stream); });
  if (state != cudaErrorNotReady) return CudaStatus(state, "waiting for the GPU");
  LINALGD_ASSIGN_OR_RETURN(const OwnedEvent done, NewEvent(cudaEventBlockingSync));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventRecord(done.get(), stream));
  return CudaStatus(cudaEventSynchronize(done.get()), "waiting for the GPU");
}

absl::StatusOr<std::byte*> Queue::Allocate(int64_t size) {
  LINALGD_RETURN_IF_ERROR(CudaGraph::RefuseInCapture("an allocation"));
  if (size <= kAlignment) {
    size = kAlignment;
    if (const MutexLock lock(spares_mutex_); !spares_.empty()) {
      std::byte* const spare = spares_.back();
      spares_.pop_back();
      return spare;
    }
  }
  cudaStream_t stream = Enter();
  void* data = nullptr;
  cudaError_t error = cudaMallocFromPoolAsync(&data, size, pool_, stream);
  if (error == cudaSuccess) return static_cast<std::byte*>(data);
  if (IsSticky(error)) return CudaStatus(error, "allocating");

  // What this stream has freed, and what the pool keeps, may together be enough.
  cudaGetLastError();
  LINALGD_RETURN_IF_ERROR(Wait());
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemPoolTrimTo(pool_, 0));
  size_t free = 0;
  size_t total = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemGetInfo(&free, &total));
  if (std::cmp_less_equal(size, total)) {
    error = cudaMallocFromPoolAsync(&data, size, pool_, stream);
    if (error == cudaSuccess) return static_cast<std::byte*>(data);
    if (error != cudaErrorMemoryAllocation) return CudaStatus(error, "allocating");
    cudaGetLastError();
  }
  return ResourceExhausted("needs ", size, " bytes of device memory, but the GPU has ", total,
                           " bytes, of which ", free, " are free");
}

void Queue::Deallocate(std::byte* data, int64_t size) {
  constexpr size_t kMostSpares = 8;
  if (size <= kAlignment) {
    const MutexLock lock(spares_mutex_);
    if (spares_.size() < kMostSpares) return spares_.push_back(data);
  }
  cudaFreeAsync(data, Enter());
}

}  // namespace linalgd::core
