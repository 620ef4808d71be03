#include "core/cuda/cuda_stream.h"
#include "core/cuda/vendor.h"

namespace linalgd::core {
namespace {

// cuBLAS gives each matrix a tile of at least 32 x 32, of which one this small would waste most.
constexpr int64_t kLargestTinyResult = 144;
constexpr int64_t kLargestTinyDepth = 32;

template <typename T>
absl::Status Multiply(CudaStream& stream, const View& a, const View& b, const MutableView& c) {
  const kernels::BatchShape shape = BatchShapeOf(c);
  const int64_t depth = a.shape()[2];
  const auto left = MatricesOf<const T>(a);
  const auto right = MatricesOf<const T>(b);
  T* const out = MatricesOf<T>(c).data;
  if (shape.rows * shape.columns <= kLargestTinyResult && depth <= kLargestTinyDepth) {
    return CudaStatus(kernels::MatrixBatch<T>::Multiply(stream.queue(), left, right, out, shape,
                                                        static_cast<int>(depth)),
                      "matmul");
  }
  // cuBLAS sees the transposes, so it is asked for c^T = b^T a^T.
  const MatrixPitch a_form = *Pitch(a.layout);
  const MatrixPitch b_form = *Pitch(b.layout);
  const T one = 1;
  const T zero = 0;
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, stream.LeaseBlas());
  return VendorStatus(
      Vendor<T>::kGemm(blas.get(), b_form.column_major ? CUBLAS_OP_T : CUBLAS_OP_N,
                       a_form.column_major ? CUBLAS_OP_T : CUBLAS_OP_N, shape.columns, shape.rows,
                       depth, &one, right.data, b_form.pitch, right.batch, left.data, a_form.pitch,
                       left.batch, &zero, out, shape.columns, shape.rows * shape.columns,
                       shape.count),
      "gemm");
}

}  // namespace

absl::Status CudaStream::Matmul(const View& a, const View& b, const MutableView& c) {
  return VisitReal(c.dtype, [&]<typename T>(T) { return Multiply<T>(*this, a, b, c); });
}

}  // namespace linalgd::core
