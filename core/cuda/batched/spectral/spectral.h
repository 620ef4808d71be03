#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/cuda/batched/kernel_spec.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core::batched {

// Whether the server uses Jacobi's SVD and the eigh by merges, in place of the serial QR iteration,
// where the table offers them. They have not yet run on a GPU.
inline constexpr bool kUsesParallelIterations = true;

// The one kernel, or the stages, for an eigh or an SVD of these sizes. None above the largest
// order.
std::vector<KernelSpec> ChooseSpectralKernels(const Factors& factors,
                                              bool parallel = kUsesParallelIterations);

// As LinalgPrimitives::Factor for eigh and SVD. Returns false, having queued nothing, where the
// vendor's routine must do it.
absl::StatusOr<bool> Decompose(CudaStream& stream, const View& a, const Factors& factors,
                               bool parallel = kUsesParallelIterations);

}  // namespace linalgd::core::batched
