#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <initializer_list>
#include <memory>
#include <numeric>
#include <utility>

#include "core/array/status_macros.h"
#include "core/cuda/runtime/queue.h"
#include "core/runtime/device.h"

namespace linalgd::core {

class Jit;
struct VendorHandles;

// What the streams of one GPU share. Each part is thread-safe.
struct GpuResources {
  cudaDeviceProp properties = {};
  int largest_cluster = 0;  // In blocks, for our kernels. 0 where they cannot use clusters.
  VendorHandles* vendor = nullptr;
  Jit* jit = nullptr;
};

// What the GPU's primitives know of their stream. Holds about kKeptBytes of device memory of its
// own at most.
class CudaStream : public Stream {
 public:
  // `allocator` is `queue`, within any quotas.
  CudaStream(const GpuResources& gpu, std::shared_ptr<Queue> queue,
             std::shared_ptr<Allocator> allocator)
      : Stream(std::move(allocator)), gpu_(gpu), queue_(std::move(queue)) {}

  const GpuResources& gpu() const { return gpu_; }
  // The CUDA stream. Also makes the GPU current.
  cudaStream_t queue() const { return queue_->Enter(); }
  const Queue& owner() const { return *queue_; }

  // Memory for one primitive, until `held` is dropped or this is called again. A small workspace
  // is kept between calls, outside the quotas, which spares a short operation a tenth of its time.
  absl::StatusOr<std::byte*> Workspace(int64_t size, Memory& held) {
    if (size > kKeptBytes || has_arena()) {
      LINALGD_ASSIGN_OR_RETURN(held, Allocate(size));
      return held.data();
    }
    CountBytes(size);
    if (kept_.size() < size) {
      LINALGD_ASSIGN_OR_RETURN(kept_, AllocateOutsideQuotas(size));
    }
    return kept_.data();
  }
  // For the little that the stream keeps for itself.
  absl::StatusOr<Memory> AllocateOutsideQuotas(int64_t size) {
    return Memory::Allocate(queue_, size);
  }

  // Runs `work`, which queues about the product of `extents` in multiply-adds. If that is much, the
  // short operations of other streams overtake it.
  absl::Status RunAtPriorityFor(std::initializer_list<int64_t> extents,
                                absl::FunctionRef<absl::Status()> work) {
    const double size = std::reduce(extents.begin(), extents.end(), 1.0, std::multiplies<double>());
    return size < kLongMultiplyAdds ? work() : queue_->InBackground(work);
  }

  absl::Status Synchronize() override {
    CountHostUse();
    return queue_->Wait();
  }

 private:
  static constexpr int64_t kKeptBytes = 96 << 10;
  // About a third of a millisecond on the fastest GPUs.
  static constexpr double kLongMultiplyAdds = 8e9;

  const GpuResources& gpu_;
  const std::shared_ptr<Queue> queue_;
  Memory kept_;
};

// The CUDA stream behind a stream of a CUDA device.
inline cudaStream_t QueueOf(Stream& stream) { return static_cast<CudaStream&>(stream).queue(); }

}  // namespace linalgd::core
