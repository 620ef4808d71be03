// The primitives that use a factorization, but for the triangular solve.

#include "core/cuda/batched/batched_kernels.h"
#include "core/cuda/linalg/cuda_linalg.h"
#include "core/cuda/linalg/diagonals.h"
#include "core/cuda/linalg/element_parts.h"
#include "core/cuda/linalg/qr/block_reflector.h"
#include "core/cuda/linalg/qr/blocked_qr.h"
#include "core/cuda/linalg/qr/reflect.h"
#include "core/cuda/linalg/qr/tall_qr.h"
#include "core/cuda/linalg/triangular/triangular.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/vendor.h"
#include "core/ops/elementwise.h"
#include "core/runtime/buffer.h"

namespace linalgd::core {
namespace {

// Our kernel takes the reflectors one by one, and reads them again for each column.
bool WantsBlocks(const Factors& qr, int64_t columns) {
  return qr.rows * qr.steps() > 4096 * qr.count &&
         (qr.rows > kernels::kTallestReflectedOnChip || columns > 128);
}

template <typename T>
absl::Status Reflect(CudaStream& stream, const Factors& qr, bool transpose, const MutableView& x) {
  const kernels::Reflectors<T> q = {MatricesOf<const T>(qr.packed_view()), qr.tau.as<T>(),
                                    qr.steps()};
  return CudaStatus(
      kernels::LaunchReflect(stream.queue(), q, transpose, MatricesOf<T>(x).data, BatchShapeOf(x)),
      "applying Q");
}

}  // namespace

absl::Status CudaLinalg::CopyTriangle(const Triangle& triangle, const MutableView& out) {
  LINALGD_RETURN_IF_ERROR(stream_.elementwise().Copy(triangle.matrices, out));
  const cudaError_t error = VisitVendorType(out.dtype, [&]<typename T>(T) {
    return kernels::MatrixBatch<T>::KeepTriangle(stream_.queue(), MatricesOf<T>(out).data,
                                                 BatchShapeOf(out), triangle.lower,
                                                 triangle.unit_diagonal);
  });
  return CudaStatus(error, "copying a triangle");
}

absl::Status CudaLinalg::Permute(const Factors& lu, bool inverse, const View& in,
                                 const MutableView& out) {
  const cudaError_t error = VisitReal(out.dtype, [&]<typename T>(T) {
    return kernels::MatrixBatch<T>::Permute(stream_.queue(), lu.permutation.as<int32_t>(), inverse,
                                            MatricesOf<const T>(in).data, MatricesOf<T>(out).data,
                                            BatchShapeOf(out));
  });
  return CudaStatus(error, "permuting rows");
}

absl::Status CudaLinalg::ApplyQ(const Factors& qr, bool transpose, const MutableView& x) {
  return stream_.RunAtPriorityFor({x.layout.count(), qr.steps()}, [&] {
    if (qr.extra) return ApplyTallQ(stream_, qr, transpose, x);
    if (PrefersQInPanels(qr, x.shape()[2])) return ApplyQInPanels(stream_, qr, transpose, x);
    if (qr.column_major && WantsBlocks(qr, x.shape()[2]))
      return ApplyQInBlocks(stream_, qr, transpose, x);
    return VisitReal(x.dtype, [&]<typename T>(T) { return Reflect<T>(stream_, qr, transpose, x); });
  });
}

absl::Status CudaLinalg::DivideByValues(const Factors& spectral, const MutableView& x) {
  const cudaError_t error = VisitReal(x.dtype, [&]<typename T>(T) {
    return kernels::Diagonals<T>::Divide(stream_.queue(), spectral.values.as<T>(),
                                         spectral.tolerance, MatricesOf<T>(x).data,
                                         BatchShapeOf(x));
  });
  return CudaStatus(error, "solve");
}

absl::Status CudaLinalg::Logdet(const Factors& factors, int power, const MutableView& out) {
  const cudaError_t error = VisitReal(out.dtype, [&]<typename T>(T) {
    return kernels::Diagonals<T>::Logdet(
        stream_.queue(), factors.packed.as<T>(), factors.permutation.as<int32_t>(), factors.count,
        static_cast<int>(factors.rows), power, reinterpret_cast<T*>(out.data()));
  });
  return CudaStatus(error, "logdet");
}

absl::StatusOr<bool> CudaLinalg::FusedRcond(const Factors& factors, const MutableView& out) {
  bool done = false;
  LINALGD_RETURN_IF_ERROR(stream_.RunAtPriorityFor(
      {4 * factors.count, factors.columns, factors.columns, factors.columns}, [&] {
        LINALGD_ASSIGN_OR_RETURN(done, batched::FusedRcond(stream_, factors, out));
        return absl::OkStatus();
      }));
  return done;
}

absl::StatusOr<bool> CudaLinalg::FusedSolve(const Factors& factors, bool transpose, const View& b,
                                            const MutableView& x) {
  if (!factors.extra) return batched::FusedSolve(stream_, factors, transpose, b, x);
  return HasInvertedTiles(factors) ? SolvePrepared(stream_, factors, transpose, b, x) : false;
}

}  // namespace linalgd::core
