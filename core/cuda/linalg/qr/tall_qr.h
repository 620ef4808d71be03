// QR of one very tall matrix as a tree. Its blocks of rows are factorized as a batch, and their
// triangles are stacked into a shorter matrix, which is factorized in its turn.
#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

bool IsTallQr(const Factors& factors);

// As LinalgPrimitives::Factor. The reflectors go to `factors.extra`, and `factors.packed` shrinks
// to R.
absl::Status FactorTall(CudaStream& stream, const View& a, Factors& factors);

// As LinalgPrimitives::ApplyQ, for factors from FactorTall.
absl::Status ApplyTallQ(CudaStream& stream, const Factors& qr, bool transpose,
                        const MutableView& x);

}  // namespace linalgd::core
