// The vendor's factorizations of column-major `factors.packed`, in place. They trust their input,
// and their `info` is not to be believed: see CheckedBatch.
#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

absl::Status VendorLu(CudaStream& stream, const Factors& factors);
absl::Status VendorCholesky(CudaStream& stream, const Factors& factors);
absl::Status VendorQr(CudaStream& stream, const Factors& factors);

}  // namespace linalgd::core
