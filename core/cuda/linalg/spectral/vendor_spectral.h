// As LinalgPrimitives::Factor, by cuSOLVER behind our checks.
#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

absl::Status VendorEigh(CudaStream& stream, const View& a, const Factors& f);
absl::Status VendorSvd(CudaStream& stream, const View& a, const Factors& f);
absl::Status VendorEig(CudaStream& stream, const View& a, const Factors& f);

}  // namespace linalgd::core
