// Chooses who factorizes, and puts the checks around those that have none of their own.

#include "core/cuda/batched/batched_kernels.h"
#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/batched/spectral/spectral.h"
#include "core/cuda/linalg/cholesky/large_cholesky.h"
#include "core/cuda/linalg/cuda_linalg.h"
#include "core/cuda/linalg/element_parts.h"
#include "core/cuda/linalg/factor_checks.h"
#include "core/cuda/linalg/lu/blocked_lu.h"
#include "core/cuda/linalg/qr/blocked_qr.h"
#include "core/cuda/linalg/qr/tall_qr.h"
#include "core/cuda/linalg/spectral/vendor_spectral.h"
#include "core/cuda/linalg/triangular/triangular.h"
#include "core/cuda/linalg/vendor_factor.h"
#include "core/cuda/vendor/vendor.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

using Routine = absl::Status (*)(CudaStream&, const Factors&);

// Runs `factorize` on a copy of `a` in `factors.packed`, and then writes `info`. A column-major one
// is the vendor's, whose input must be inspected and scaled first.
template <typename T>
absl::Status FactorChecked(CudaStream& stream, const View& a, Factors& factors, Routine factorize) {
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
  LINALGD_RETURN_IF_ERROR(factorize(stream, factors));
  LINALGD_RETURN_IF_ERROR(keep_hermitian());
  LINALGD_RETURN_IF_CUDA_ERROR(batch.Judge(queue, factors.tolerance, factors.info.as<int32_t>()));
  return absl::OkStatus();
}

absl::Status FactorWith(Routine factorize, bool column_major, CudaStream& stream, const View& a,
                        Factors& factors) {
  factors.column_major = column_major;
  return VisitVendorType(
      a.dtype, [&]<typename T>(T) { return FactorChecked<T>(stream, a, factors, factorize); });
}

absl::Status BatchedOrVendor(Routine vendor, CudaStream& stream, const View& a, Factors& factors) {
  LINALGD_ASSIGN_OR_RETURN(const bool done, batched::Factor(stream, a, factors));
  return done ? absl::OkStatus() : FactorWith(vendor, true, stream, a, factors);
}

absl::Status Lu(CudaStream& stream, const View& a, Factors& factors) {
  if (a.dtype.is_complex() || !CanFactorInPanels(stream.gpu(), factors.rows)) {
    return BatchedOrVendor(VendorLu, stream, a, factors);
  }
  // The batched kernels give a matrix one block, where panels spread it over many.
  if (factors.rows <= 320 || factors.count > 16) {
    LINALGD_ASSIGN_OR_RETURN(const bool done, batched::Factor(stream, a, factors));
    if (done) return absl::OkStatus();
  }
  return FactorWith(BlockedLu, false, stream, a, factors);
}

absl::Status Cholesky(CudaStream& stream, const View& a, Factors& factors) {
  return IsLargeCholesky(factors) ? LargeCholesky(stream, a, factors)
                                  : BatchedOrVendor(VendorCholesky, stream, a, factors);
}

absl::Status Spectral(absl::Status (*vendor)(CudaStream&, const View&, const Factors&),
                      CudaStream& stream, const View& a, const Factors& factors) {
  LINALGD_ASSIGN_OR_RETURN(const bool done, batched::Decompose(stream, a, factors));
  return done ? absl::OkStatus() : vendor(stream, a, factors);
}

// Only the solves with a real LU or Cholesky use inverted tiles.
absl::Status Prepare(CudaStream& stream, Factors& factors) {
  const bool uses_tiles = factors.method == Method::kLu || factors.method == Method::kCholesky;
  return uses_tiles && !factors.dtype.is_complex() ? PrepareSolves(stream, factors)
                                                   : absl::OkStatus();
}

absl::Status FactorByMethod(CudaStream& stream, const View& a, Factors& factors) {
  switch (factors.method) {
    case Method::kLu:
      LINALGD_RETURN_IF_ERROR(Lu(stream, a, factors));
      return Prepare(stream, factors);
    case Method::kCholesky:
      LINALGD_RETURN_IF_ERROR(Cholesky(stream, a, factors));
      return Prepare(stream, factors);
    case Method::kQr:
      if (PrefersBlockedQr(factors)) return FactorBlockedQr(stream, a, factors);
      return IsTallQr(factors) ? FactorTall(stream, a, factors)
                               : BatchedOrVendor(VendorQr, stream, a, factors);
    case Method::kEigh:
      return Spectral(VendorEigh, stream, a, factors);
    case Method::kSvd:
      return Spectral(VendorSvd, stream, a, factors);
    case Method::kEig:
      return VendorEig(stream, a, factors);
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

}  // namespace

absl::Status CudaLinalg::Factor(const View& a, Factors& factors) {
  // An iteration takes as long as products of this many times the size.
  const int64_t weight =
      (RowOf(factors.method).takes_values_only ? 200 : 1) * (a.dtype.is_complex() ? 4 : 1);
  return stream_.RunAtPriorityFor(
      {weight, factors.count, factors.rows, factors.columns, factors.steps()},
      [&] { return FactorByMethod(stream_, a, factors); });
}

absl::Status CudaLinalg::Adopt(Factors& factors) {
  // The solves get the order that they would get from Factor. Large triangles come in both.
  if (const auto kernel = batched::ChooseFactorKernel(factors)) {
    LINALGD_RETURN_IF_ERROR(factors.Reorder(stream_, kernel->column_major_output));
  } else if (factors.method == Method::kQr) {
    LINALGD_RETURN_IF_ERROR(factors.Reorder(stream_, true));
  }
  return Prepare(stream_, factors);
}

}  // namespace linalgd::core
