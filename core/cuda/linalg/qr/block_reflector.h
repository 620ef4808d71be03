#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

// As LinalgPrimitives::ApplyQ, for column-major factors, by products with blocks of reflectors.
// Its workspace is that of one block's rows of `x`, however tall the matrices are.
absl::Status ApplyQInBlocks(CudaStream& stream, const Factors& qr, bool transpose,
                            const MutableView& x);

}  // namespace linalgd::core
