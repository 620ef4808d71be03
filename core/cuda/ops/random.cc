#include "core/cuda/ops/random.h"

#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/ops/random_source.h"

namespace linalgd::core {

absl::Status CudaRandom::Random(const RandomDraw& draw, const MutableView& out) {
  return VisitSource(draw, out.dtype, [&](const auto& source) {
    return CudaStatus(kernels::LaunchRandom(stream_.queue(), source, draw.seed, draw.position,
                                            draw.skip, out.data(), out.shape()[0]),
                      "random");
  });
}

}  // namespace linalgd::core
