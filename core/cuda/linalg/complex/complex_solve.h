#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

// As LinalgPrimitives::TriangularSolve, for c64 and c128.
absl::Status SolveComplexTriangle(CudaStream& stream, const Triangle& triangle,
                                  const MutableView& x);

}  // namespace linalgd::core
