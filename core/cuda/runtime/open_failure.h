// Why a GPU cannot be opened, in words that tell an operator what to change.
#pragma once

#include <cuda_runtime_api.h>

#include "absl/status/status.h"

namespace linalgd::core {

// For the `error` of the first CUDA call. `driver_version` is cudaDriverGetVersion's.
absl::Status DriverFailure(cudaError_t error, int driver_version);

// For the `error` of loading our kernels on `gpu`.
absl::Status KernelsFailure(cudaError_t error, const cudaDeviceProp& gpu);

// Names what `gpu` lacks as the cause of `failure`, if it lacks anything.
absl::Status WithMissingFeature(const absl::Status& failure, const cudaDeviceProp& gpu);

}  // namespace linalgd::core
