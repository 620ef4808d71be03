#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <initializer_list>
#include <memory>
#include <numeric>
#include <utility>

#include "core/array/status_macros.h"
#include "core/cuda/batched/batched_kernels.h"
#include "core/cuda/runtime/queue.h"
#include "core/cuda/ops/staging.h"
#include "core/cuda/vendor/handle_pool.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// What the streams of one GPU share. Each part is thread-safe.
struct GpuResources {
  cudaDeviceProp properties = {};
  int largest_cluster = 0;  // In blocks, for our kernels. 0 where they cannot use clusters.
  std::unique_ptr<Staging> staging;
  std::unique_ptr<BlasPool> blas;
  std::unique_ptr<SolverPool> solvers;
  std::unique_ptr<BatchedKernels> batched;
};

// Holds at most kKeptBytes of device memory of its own. Its primitives are spread over the files
// named below.
class CudaStream final : public Stream {
 public:
  // `allocator` is `queue`, within any quotas.
  CudaStream(const GpuResources& gpu, std::shared_ptr<Queue> queue,
             std::shared_ptr<Allocator> allocator)
      : Stream(std::move(allocator)), gpu_(gpu), queue_(std::move(queue)) {}

  const GpuResources& gpu() const { return gpu_; }
  // The CUDA stream. Also makes the GPU current.
  cudaStream_t queue() const { return queue_->Enter(); }
  absl::StatusOr<BlasPool::Lease> LeaseBlas() const { return gpu_.blas->Acquire(*queue_); }
  absl::StatusOr<SolverPool::Lease> LeaseSolver() const { return gpu_.solvers->Acquire(*queue_); }

  // Memory for one primitive, until `held` is dropped or this is called again. A small workspace
  // is kept between calls, outside the quotas, which spares a short operation a tenth of its time.
  absl::StatusOr<std::byte*> Workspace(int64_t size, Memory& held) {
    if (size > kKeptBytes) {
      LINALGD_ASSIGN_OR_RETURN(held, Allocate(size));
      return held.data();
    }
    if (kept_.size() < size) {
      LINALGD_ASSIGN_OR_RETURN(kept_, Memory::Allocate(queue_, size));
    }
    return kept_.data();
  }

  absl::Status Synchronize() override { return queue_->Wait(); }
  absl::Status Upload(absl::Span<const std::byte> source, std::byte* destination) override {
    return gpu_.staging->Upload(*queue_, source, destination);
  }
  absl::Status Download(const std::byte* source, absl::Span<std::byte> destination) override {
    return gpu_.staging->Download(*queue_, source, destination);
  }

  // elementwise.cc
  absl::Status Fill(const MutableView& x, const std::byte* element) override;
  absl::Status Scal(const MutableView& x, double alpha) override;
  absl::Status Copy(const View& source, const MutableView& destination) override;
  absl::Status Map(MapKind kind, const View& a, const View& b, const MutableView& out) override;

  // reduce.cc
  absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                      const MutableView& out) override;

  // matmul.cc
  absl::Status Matmul(const View& a, const View& b, const MutableView& c) override;

  // factor.cc
  absl::Status Factor(const View& a, double tolerance, Factors& factors) override;

  // triangular.cc
  absl::Status TriangularSolve(const Triangle& triangle, const MutableView& x) override;

  // solve.cc
  absl::Status CopyTriangle(const Triangle& triangle, const MutableView& out) override;
  absl::Status Permute(const Factors& lu, bool inverse, const View& in,
                       const MutableView& out) override;
  absl::Status ApplyQ(const Factors& qr, bool transpose, const MutableView& x) override;
  absl::StatusOr<bool> FusedSolve(const Factors& factors, bool transpose, const View& b,
                                  const MutableView& x) override;

 private:
  static constexpr int64_t kKeptBytes = 96 << 10;
  // About a third of a millisecond on the fastest GPUs.
  static constexpr double kHeavyMultiplyAdds = 8e9;

  // Runs `work`, which queues about the product of `extents` in multiply-adds. If that is much, the
  // short operations of other streams overtake it.
  absl::Status Weighed(std::initializer_list<int64_t> extents,
                       absl::FunctionRef<absl::Status()> work) {
    const double size = std::reduce(extents.begin(), extents.end(), 1.0, std::multiplies<double>());
    return size < kHeavyMultiplyAdds ? work() : queue_->InBackground(work);
  }

  const GpuResources& gpu_;
  const std::shared_ptr<Queue> queue_;
  Memory kept_;
};

// The CUDA stream behind a stream of a CUDA device.
inline cudaStream_t QueueOf(Stream& stream) { return static_cast<CudaStream&>(stream).queue(); }

}  // namespace linalgd::core
