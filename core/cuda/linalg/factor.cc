// Chooses who factorizes.

#include "core/cuda/batched/batched_kernels.h"
#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/batched/spectral/spectral.h"
#include "core/cuda/linalg/cholesky/large_cholesky.h"
#include "core/cuda/linalg/cuda_linalg.h"
#include "core/cuda/linalg/factor_in_place.h"
#include "core/cuda/linalg/lu/blocked_lu.h"
#include "core/cuda/linalg/qr/blocked_qr.h"
#include "core/cuda/linalg/qr/tall_qr.h"
#include "core/cuda/linalg/spectral/vendor_spectral.h"
#include "core/cuda/linalg/triangular/triangular.h"
#include "core/cuda/linalg/vendor_factor.h"

namespace linalgd::core {
namespace {

absl::Status BatchedOrVendor(InPlaceRoutine vendor, CudaStream& stream, const View& a,
                             Factors& factors) {
  LINALGD_ASSIGN_OR_RETURN(const bool done, batched::Factor(stream, a, factors));
  return done ? absl::OkStatus() : FactorInPlace(vendor, true, stream, a, factors);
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
  return FactorInPlace(BlockedLu, false, stream, a, factors);
}

absl::Status Cholesky(CudaStream& stream, const View& a, Factors& factors) {
  if (a.dtype.is_complex()) return BatchedOrVendor(VendorCholesky, stream, a, factors);
  if (!PrefersLargeCholesky(factors)) {
    LINALGD_ASSIGN_OR_RETURN(const bool done, batched::Factor(stream, a, factors));
    if (done) return absl::OkStatus();
  }
  return LargeCholesky(stream, a, factors);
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
