#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/cuda/batched/kernel_spec.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core::batched {

// The one kernel, or the stages, for an eigh or an SVD of these sizes. None above the largest
// order.
std::vector<KernelSpec> ChooseSpectralKernels(const Factors& factors);

// As LinalgPrimitives::Factor for eigh and SVD. Returns false, having queued nothing, where the
// vendor's routine must do it.
absl::StatusOr<bool> Decompose(CudaStream& stream, const View& a, const Factors& factors);

}  // namespace linalgd::core::batched
