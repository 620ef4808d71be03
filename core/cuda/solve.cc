// The primitives that use a factorization. A few large matrices go to the vendor one by one, and
// all others to the kernels of matrix_batch.h.

#include <algorithm>

#include "core/buffer.h"
#include "core/cuda/cuda_stream.h"
#include "core/cuda/vendor.h"

namespace linalgd::core {
namespace {

template <typename T>
absl::Status Substitute(CudaStream& stream, const Triangle& triangle, const MutableView& x) {
  const kernels::BatchShape shape = BatchShapeOf(x);
  const auto a = MatricesOf<const T>(triangle.matrices);
  const auto sides = MatricesOf<T>(x);
  if (shape.rows <= 64 * shape.count) {
    return CudaStatus(kernels::MatrixBatch<T>::Substitute(stream.queue(), a, triangle.lower,
                                                          triangle.unit_diagonal, sides, shape),
                      "triangular solve");
  }
  // cuBLAS sees x^T, so it is asked for x^T triangle^-T.
  const MatrixPitch form = *Pitch(triangle.matrices.layout);
  const T one = 1;
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, stream.LeaseBlas());
  for (int64_t i = 0; i < shape.count; ++i) {
    LINALGD_RETURN_IF_ERROR(VendorStatus(
        Vendor<T>::kTrsm(
            blas.get(), CUBLAS_SIDE_RIGHT,
            triangle.lower == form.column_major ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
            form.column_major ? CUBLAS_OP_T : CUBLAS_OP_N,
            triangle.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, shape.columns,
            shape.rows, &one, a.data + i * a.batch, form.pitch, sides.data + i * sides.batch,
            shape.columns),
        "trsm"));
  }
  return absl::OkStatus();
}

// Applies Q of matrix `index` to column-major x [rows, k], with fewer than 2^31 elements.
template <typename T>
absl::Status VendorApplyQ(CudaStream& stream, const Factors& qr, int64_t index, bool transpose,
                          T* x, int k) {
  const int m = static_cast<int>(qr.rows);
  const int steps = static_cast<int>(qr.steps());
  const T* const a = qr.packed.as<T>() + index * qr.rows * qr.columns;
  const T* const tau = qr.tau.as<T>() + index * steps;
  const cublasOperation_t op = transpose ? CUBLAS_OP_T : CUBLAS_OP_N;
  LINALGD_ASSIGN_OR_RETURN(const SolverPool::Lease solver, stream.LeaseSolver());
  int elements = 0;
  LINALGD_RETURN_IF_ERROR(
      VendorStatus(Vendor<T>::kOrmqrWorkspace(solver.get(), CUBLAS_SIDE_LEFT, op, m, k, steps, a, m,
                                              tau, x, m, &elements),
                   "ormqr's workspace query"));
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate((elements + 1LL) * sizeof(T)));
  auto* const info = reinterpret_cast<int*>(work.as<T>() + elements);
  return VendorStatus(Vendor<T>::kOrmqr(solver.get(), CUBLAS_SIDE_LEFT, op, m, k, steps, a, m, tau,
                                        x, m, work.as<T>(), elements, info),
                      "ormqr");
}

template <typename T>
absl::Status Reflect(CudaStream& stream, const Factors& qr, bool transpose, const MutableView& x) {
  const kernels::BatchShape shape = BatchShapeOf(x);
  if (!qr.column_major || qr.rows * qr.steps() <= 4096 * qr.count) {
    return CudaStatus(kernels::MatrixBatch<T>::Reflect(
                          stream.queue(), MatricesOf<const T>(qr.packed_view()), qr.tau.as<T>(),
                          qr.steps(), transpose, MatricesOf<T>(x).data, shape),
                      "applying Q");
  }
  constexpr int64_t kSlabElements = 1 << 27;
  const int64_t width = std::clamp<int64_t>(kSlabElements / shape.rows, 1, shape.columns);
  LINALGD_ASSIGN_OR_RETURN(const Buffer turned,
                           Buffer::Uninitialized(stream, {x.dtype, {width, shape.rows}}));
  for (int64_t i = 0; i < shape.count; ++i) {
    for (int64_t first = 0; first < shape.columns; first += width) {
      const int64_t k = std::min(width, shape.columns - first);
      const MutableView slab = x.With(x.layout.Indexed(0, i).Sliced(1, first, k).Transposed());
      const MutableView work = turned.view(slab.shape());
      LINALGD_RETURN_IF_ERROR(stream.Copy(slab, work));
      LINALGD_RETURN_IF_ERROR(VendorApplyQ(stream, qr, i, transpose,
                                           reinterpret_cast<T*>(work.data()), static_cast<int>(k)));
      LINALGD_RETURN_IF_ERROR(stream.Copy(work, slab));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CudaStream::CopyTriangle(const Triangle& triangle, const MutableView& out) {
  LINALGD_RETURN_IF_ERROR(Copy(triangle.matrices, out));
  const cudaError_t error = VisitReal(out.dtype, [&]<typename T>(T) {
    return kernels::MatrixBatch<T>::KeepTriangle(queue(), MatricesOf<T>(out).data,
                                                 BatchShapeOf(out), triangle.lower,
                                                 triangle.unit_diagonal);
  });
  return CudaStatus(error, "copying a triangle");
}

absl::Status CudaStream::TriangularSolve(const Triangle& triangle, const MutableView& x) {
  return VisitReal(x.dtype, [&]<typename T>(T) { return Substitute<T>(*this, triangle, x); });
}

absl::Status CudaStream::Permute(const Factors& lu, bool inverse, const View& in,
                                 const MutableView& out) {
  const cudaError_t error = VisitReal(out.dtype, [&]<typename T>(T) {
    return kernels::MatrixBatch<T>::Permute(queue(), lu.permutation.as<int32_t>(), inverse,
                                            MatricesOf<const T>(in).data, MatricesOf<T>(out).data,
                                            BatchShapeOf(out));
  });
  return CudaStatus(error, "permuting rows");
}

absl::Status CudaStream::ApplyQ(const Factors& qr, bool transpose, const MutableView& x) {
  return VisitReal(x.dtype, [&]<typename T>(T) { return Reflect<T>(*this, qr, transpose, x); });
}

absl::StatusOr<bool> CudaStream::FusedSolve(const Factors& factors, bool transpose, const View& b,
                                            const MutableView& x) {
  if (!gpu_.batched) return false;
  return gpu_.batched->FusedSolve(*this, queue(), factors, transpose, b, x);
}

}  // namespace linalgd::core
