#pragma once

#include "absl/status/statusor.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/runtime/view.h"

namespace linalgd::core::batched {

// MatmulPrimitives::Matmul for small matrices, and for tall products such as X^T X, by a kernel
// that is compiled at first use. Returns false, having queued nothing, for those that
// product_table.h has no plan for.
absl::StatusOr<bool> Multiply(CudaStream& stream, const View& a, const View& b,
                              const MutableView& c);

}  // namespace linalgd::core::batched
