#pragma once

#include "core/cuda/runtime/cuda_stream.h"

namespace linalgd::core {

// Factorizes column-major `factors.packed` in place, with cuSOLVER or cuBLAS, and fills in the
// permutation or tau. Leaves the vendor's own `info`, which CheckedBatch must judge.
absl::Status VendorFactor(CudaStream& stream, const Factors& factors);

}  // namespace linalgd::core
