#pragma once

#include "absl/functional/function_ref.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

// An LU, a Cholesky or a QR of `packed` that makes no checks of its own.
using InPlaceRoutine = absl::FunctionRef<absl::Status(CudaStream&, const Factors&)>;

// As LinalgPrimitives::Factor. Runs `routine` on a copy of `a` in that order, and then writes
// `info`. A column-major copy is first inspected and scaled.
absl::Status FactorInPlace(InPlaceRoutine routine, bool column_major, CudaStream& stream,
                           const View& a, Factors& factors);

}  // namespace linalgd::core
