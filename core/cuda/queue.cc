#include "core/cuda/queue.h"

#include <atomic>
#include <chrono>
#include <utility>

#include "core/cuda/cuda_status.h"

namespace linalgd::core {
namespace {

// Long enough for a solve against a large factor. Waking up costs about 20 us.
constexpr std::chrono::microseconds kSpinTime(300);

uint64_t NextQueueId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

absl::StatusOr<OwnedEvent> NewEvent(unsigned flags) {
  cudaEvent_t event = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventCreateWithFlags(&event, flags | cudaEventDisableTiming));
  return OwnedEvent(event);
}

absl::StatusOr<OwnedStream> NewCudaStream(bool urgent) {
  int least = 0;
  int greatest = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  cudaStream_t stream = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(
      cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? greatest : least));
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

Queue::Queue(int ordinal, cudaMemPool_t pool, OwnedStream stream)
    : ordinal_(ordinal), pool_(pool), stream_(std::move(stream)), id_(NextQueueId()) {}

cudaStream_t Queue::Enter() const {
  // This fails only on a lost device, which the next call reports.
  cudaSetDevice(ordinal_);
  return stream_.get();
}

absl::Status Queue::Wait(cudaEvent_t event) const {
  cudaStream_t stream = Enter();
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    const cudaError_t state = event != nullptr ? cudaEventQuery(event) : cudaStreamQuery(stream);
    if (state != cudaErrorNotReady) return CudaStatus(state, "waiting for the GPU");
  } while (std::chrono::steady_clock::now() < deadline);
  LINALGD_ASSIGN_OR_RETURN(const OwnedEvent alarm, NewEvent(cudaEventBlockingSync));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaEventRecord(alarm.get(), stream));
  return CudaStatus(cudaEventSynchronize(alarm.get()), "waiting for the GPU");
}

absl::StatusOr<std::byte*> Queue::Allocate(int64_t size) {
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

void Queue::Deallocate(std::byte* data, int64_t /*size*/) { cudaFreeAsync(data, Enter()); }

}  // namespace linalgd::core
