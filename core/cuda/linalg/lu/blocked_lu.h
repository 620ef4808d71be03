#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

// Whether BlockedLu runs on this GPU for matrices of that order.
bool CanFactorInPanels(const GpuResources& gpu, int64_t order);

// Our LU of large matrices. Factorizes row-major `factors.packed` in place and fills in the
// permutation, but not `info`. It needs no scaling, and what is not finite stays so in the factors.
absl::Status BlockedLu(CudaStream& stream, const Factors& factors);

}  // namespace linalgd::core
