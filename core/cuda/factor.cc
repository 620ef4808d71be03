// Chooses who factorizes, and puts the checks around those that have none of their own.

#include "core/cuda/cuda_stream.h"
#include "core/cuda/kernels/factor_checks.h"
#include "core/cuda/vendor.h"
#include "core/cuda/vendor_factor.h"

namespace linalgd::core {
namespace {

template <typename T>
absl::Status FactorChecked(CudaStream& stream, const View& a, double tolerance, Factors& factors) {
  const int64_t columns = factors.count * factors.columns;
  LINALGD_ASSIGN_OR_RETURN(const Memory notes,
                           stream.Allocate((columns + factors.count) * sizeof(uint32_t)));
  cudaStream_t queue = stream.queue();
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(notes.data(), 0, notes.size(), queue));
  const kernels::CheckedBatch<T> batch = {factors.method, factors.packed.as<T>(), BatchShapeOf(a),
                                          notes.as<uint32_t>(), notes.as<uint32_t>() + columns};
  factors.column_major = true;
  LINALGD_RETURN_IF_ERROR(stream.Copy(a, factors.packed_view()));
  LINALGD_RETURN_IF_CUDA_ERROR(batch.Prepare(queue));
  LINALGD_RETURN_IF_ERROR(VendorFactor(stream, factors));
  LINALGD_RETURN_IF_CUDA_ERROR(batch.Judge(queue, tolerance, factors.info.as<int32_t>()));
  return absl::OkStatus();
}

}  // namespace

absl::Status CudaStream::Factor(const View& a, double tolerance, Factors& factors) {
  if (gpu_.batched) {
    LINALGD_ASSIGN_OR_RETURN(const bool done,
                             gpu_.batched->Factor(*this, queue(), a, tolerance, factors));
    if (done) return absl::OkStatus();
  }
  return VisitReal(a.dtype,
                   [&]<typename T>(T) { return FactorChecked<T>(*this, a, tolerance, factors); });
}

}  // namespace linalgd::core
