#include "core/cuda/linalg/factor_in_place.h"

#include "core/cuda/linalg/element_parts.h"
#include "core/cuda/linalg/factor_checks.h"
#include "core/cuda/vendor/vendor.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

template <typename T>
absl::Status FactorChecked(CudaStream& stream, const View& a, Factors& factors,
                           InPlaceRoutine routine) {
  const int64_t columns = factors.count * factors.columns;
  LINALGD_ASSIGN_OR_RETURN(const Memory notes,
                           stream.Allocate((columns + factors.count) * sizeof(uint32_t)));
  cudaStream_t queue = stream.queue();
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(notes.data(), 0, notes.size(), queue));
  const kernels::CheckedBatch<T> batch = {factors.method, factors.packed.as<T>(), BatchShapeOf(a),
                                          notes.as<uint32_t>(), notes.as<uint32_t>() + columns};
  LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(a, factors.packed_view()));
  const auto keep_hermitian = [&] {
    return factors.method == Method::kCholesky ? MakeDiagonalsReal(stream, factors.packed_view())
                                               : absl::OkStatus();
  };
  LINALGD_RETURN_IF_ERROR(keep_hermitian());
  if (factors.column_major) LINALGD_RETURN_IF_CUDA_ERROR(batch.Prepare(queue));
  LINALGD_RETURN_IF_ERROR(routine(stream, factors));
  LINALGD_RETURN_IF_ERROR(keep_hermitian());
  LINALGD_RETURN_IF_CUDA_ERROR(batch.Judge(queue, factors.tolerance, factors.info.as<int32_t>()));
  return absl::OkStatus();
}

}  // namespace

absl::Status FactorInPlace(InPlaceRoutine routine, bool column_major, CudaStream& stream,
                           const View& a, Factors& factors) {
  factors.column_major = column_major;
  return VisitVendorType(
      a.dtype, [&]<typename T>(T) { return FactorChecked<T>(stream, a, factors, routine); });
}

}  // namespace linalgd::core
