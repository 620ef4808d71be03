#pragma once

#include "core/cuda/ops/plans.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/cuda/runtime/cuda_stream.h"

namespace linalgd::core {

// A cleared workspace for `count` tiles, as CudaStream::Workspace gives it.
inline absl::StatusOr<kernels::Tiles> NewTiles(CudaStream& stream, int64_t count, Memory& held) {
  using kernels::TileWord;
  const int64_t bytes = (1 + count * kernels::Tiles::kMostWords) * sizeof(TileWord);
  LINALGD_ASSIGN_OR_RETURN(std::byte* const work, stream.Workspace(bytes, held));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(work, 0, bytes, stream.queue()));
  return kernels::Tiles{reinterpret_cast<unsigned*>(work), reinterpret_cast<TileWord*>(work) + 1,
                        stream.owner().wait_limit()};
}

}  // namespace linalgd::core
