#include "core/cuda/batched/product/product.h"
#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/gemm.h"

namespace linalgd::core {
namespace {

// Fewer multiply-adds take hardly longer than a launch, and are not worth a compile.
constexpr int64_t kFewestForProductKernels = 1 << 20;

// cuBLAS gives each matrix a tile of at least 32 x 32, of which one this small would waste most.
constexpr int64_t kLargestTinyResult = 144;
constexpr int64_t kLargestTinyDepth = 32;

template <typename T>
absl::Status Multiply(CudaStream& stream, const View& a, const View& b, const MutableView& c) {
  const kernels::BatchShape shape = BatchShapeOf(c);
  const int64_t depth = a.shape()[2];
  if (c.layout.count() >= kFewestForProductKernels / depth) {
    LINALGD_ASSIGN_OR_RETURN(const bool done, batched::Multiply(stream, a, b, c));
    if (done) return absl::OkStatus();
  }
  const auto left = MatricesOf<const T>(a);
  const auto right = MatricesOf<const T>(b);
  T* const out = MatricesOf<T>(c).data;
  if (shape.rows * shape.columns <= kLargestTinyResult && depth <= kLargestTinyDepth) {
    return CudaStatus(kernels::MatrixBatch<T>::Multiply(stream.queue(), left, right, out, shape,
                                                        static_cast<int>(depth)),
                      "matmul");
  }
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
  return Gemm<T>(blas.get(), 1, left, right, 0, {out, shape.rows * shape.columns, shape.columns, 1},
                 shape, depth);
}

absl::Status MultiplyIntegers(CudaStream& stream, const View& a, const View& b,
                              const MutableView& c) {
  return CudaStatus(
      kernels::MatrixBatch<uint64_t>::Multiply(
          stream.queue(), MatricesOf<const uint64_t>(a), MatricesOf<const uint64_t>(b),
          MatricesOf<uint64_t>(c).data, BatchShapeOf(c), static_cast<int>(a.shape()[2])),
      "matmul");
}

template <typename T>
absl::Status MultiplyComplex(CudaStream& stream, const View& a, const View& b,
                             const MutableView& c) {
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
  return Gemm<T>(blas.get(), {1, 0}, MatricesOf<const T>(a), MatricesOf<const T>(b), {0, 0},
                 MatricesOf<T>(c), BatchShapeOf(c), a.shape()[2]);
}

}  // namespace

absl::Status CudaProducts::Matmul(const View& a, const View& b, const MutableView& c) {
  const int64_t weight = c.dtype.is_float() ? 1 : c.dtype.is_complex() ? 4 : 100;
  return stream_.RunAtPriorityFor({c.layout.count(), a.shape()[2], weight}, [&] {
    if (c.dtype == DType::kU64) return MultiplyIntegers(stream_, a, b, c);
    if (c.dtype == DType::kC64) return MultiplyComplex<cuComplex>(stream_, a, b, c);
    if (c.dtype == DType::kC128) return MultiplyComplex<cuDoubleComplex>(stream_, a, b, c);
    return VisitReal(c.dtype, [&]<typename T>(T) { return Multiply<T>(stream_, a, b, c); });
  });
}

}  // namespace linalgd::core
