#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace linalgd::core::kernels {

// For a source of philox.h. `out` is aligned to 16 bytes. `skip` is as in RandomDraw.
template <typename Source>
cudaError_t LaunchRandom(cudaStream_t queue, const Source& source, uint64_t seed, uint64_t position,
                         const uint64_t* skip, std::byte* out, int64_t count);

}  // namespace linalgd::core::kernels
