// Chooses who factorizes, and puts the checks around those that have none of their own.

#include "core/cuda/linalg/factor_checks.h"
#include "core/cuda/linalg/lu/blocked_lu.h"
#include "core/cuda/linalg/qr/tall_qr.h"
#include "core/cuda/linalg/triangular/triangular.h"
#include "core/cuda/linalg/vendor_factor.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/cuda/vendor/vendor.h"

namespace linalgd::core {
namespace {

// The batched kernels give a matrix one block, where panels spread it over many.
bool IsFewLargeLu(const GpuResources& gpu, const Factors& factors) {
  return factors.method == Method::kLu && factors.rows > 320 && factors.count <= 16 &&
         CanFactorInPanels(gpu, factors.rows);
}

template <typename T>
absl::Status FactorChecked(CudaStream& stream, const View& a, double tolerance, Factors& factors) {
  const int64_t columns = factors.count * factors.columns;
  LINALGD_ASSIGN_OR_RETURN(const Memory notes,
                           stream.Allocate((columns + factors.count) * sizeof(uint32_t)));
  cudaStream_t queue = stream.queue();
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(notes.data(), 0, notes.size(), queue));
  const kernels::CheckedBatch<T> batch = {factors.method, factors.packed.as<T>(), BatchShapeOf(a),
                                          notes.as<uint32_t>(), notes.as<uint32_t>() + columns};
  const bool in_panels =
      factors.method == Method::kLu && CanFactorInPanels(stream.gpu(), factors.rows);
  factors.column_major = !in_panels;
  LINALGD_RETURN_IF_ERROR(stream.Copy(a, factors.packed_view()));
  if (in_panels) {
    LINALGD_RETURN_IF_ERROR(BlockedLu(stream, factors));
  } else {
    LINALGD_RETURN_IF_CUDA_ERROR(batch.Prepare(queue));
    LINALGD_RETURN_IF_ERROR(VendorFactor(stream, factors));
  }
  LINALGD_RETURN_IF_CUDA_ERROR(batch.Judge(queue, tolerance, factors.info.as<int32_t>()));
  return absl::OkStatus();
}

absl::Status FactorAndPrepare(CudaStream& stream, const View& a, double tolerance,
                              Factors& factors) {
  if (IsTallQr(factors)) return FactorTall(stream, a, tolerance, factors);
  bool done = false;
  if (!IsFewLargeLu(stream.gpu(), factors)) {
    LINALGD_ASSIGN_OR_RETURN(
        done, stream.gpu().batched->Factor(stream, stream.queue(), a, tolerance, factors));
  }
  if (!done) {
    LINALGD_RETURN_IF_ERROR(VisitReal(
        a.dtype, [&]<typename T>(T) { return FactorChecked<T>(stream, a, tolerance, factors); }));
  }
  return PrepareSolves(stream, factors);
}

}  // namespace

absl::Status CudaStream::Factor(const View& a, double tolerance, Factors& factors) {
  return Weighed({factors.count, factors.rows, factors.columns, factors.steps()},
                 [&] { return FactorAndPrepare(*this, a, tolerance, factors); });
}

}  // namespace linalgd::core
