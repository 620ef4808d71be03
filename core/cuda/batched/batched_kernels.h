#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// Our kernels for batches of small matrices, specialised by dtype and size at first use.
// One per GPU. Thread-safe.
//
// Each call does what the Stream primitive of its name does, on `queue`, the CUDA stream behind
// `stream`. It returns false, having queued nothing, where the general path is the better one.
class BatchedKernels {
 public:
  virtual ~BatchedKernels() = default;

  virtual absl::StatusOr<bool> Factor(Stream& stream, cudaStream_t queue, const View& a,
                                      double tolerance, Factors& factors) = 0;
  virtual absl::StatusOr<bool> FusedSolve(Stream& stream, cudaStream_t queue,
                                          const Factors& factors, bool transpose, const View& b,
                                          const MutableView& x) = 0;
};

absl::StatusOr<std::unique_ptr<BatchedKernels>> NewBatchedKernels(const cudaDeviceProp& gpu);

}  // namespace linalgd::core
