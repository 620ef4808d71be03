// Our kernels for batches of small matrices, specialised by dtype and size at first use.
//
// Each call does what the primitive of its name does. It returns false, having queued nothing,
// where the general path is the better one.
#pragma once

#include "absl/status/statusor.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core::batched {

absl::StatusOr<bool> Factor(CudaStream& stream, const View& a, Factors& factors);
absl::StatusOr<bool> FusedSolve(CudaStream& stream, const Factors& factors, bool transpose,
                                const View& b, const MutableView& x);
absl::StatusOr<bool> FusedRcond(CudaStream& stream, const Factors& factors, const MutableView& out);

}  // namespace linalgd::core::batched
