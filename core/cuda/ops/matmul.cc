#include "core/cuda/batched/product/product.h"
#include "core/cuda/jit/jit.h"
#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/gemm.h"
#include "core/ops/expression.h"

namespace linalgd::core {
namespace {

// Fewer multiply-adds take hardly longer than a launch, and are not worth a compile.
constexpr int64_t kFewestForProductKernels = 1 << 20;

// cuBLAS gives each matrix a tile of at least 32 x 32, of which one this small would waste most.
constexpr int64_t kLargestTinyResult = 144;
constexpr int64_t kLargestTinyDepth = 32;

// Iterations multiply one vector after another by a matrix that stays in the cache. There a fused
// sum along long rows takes 4 to 7 us less than cuBLAS on an H100. Along columns it is slower.
bool PrefersRowSums(const GpuResources& gpu, const View& a, const View& b) {
  constexpr int64_t kShortestRow = 512;
  return b.shape()[2] == 1 && a.layout.strides[2] == 1 && a.shape()[2] >= kShortestRow &&
         a.layout.count() * a.dtype.size() <= gpu.properties.l2CacheSize && gpu.jit->CanRun(0);
}

absl::Status SumRows(Stream& stream, const View& a, const View& b, const MutableView& c) {
  using Node = Expression::Node;
  Expression product;
  const int left = product.Add({Node::kInput, c.dtype, {0}});
  const int right = product.Add({Node::kInput, c.dtype, {1}});
  product.Add({Node::kFunction, c.dtype, {left, right}, MapKind::kMultiply});
  const View inputs[] = {a, b.With(*b.layout.Transposed().BroadcastTo(a.shape()))};
  return stream.reductions().ReduceExpression(
      {ReduceKind::kSum, product, inputs, a.shape(), c.With(c.layout.Indexed(2, 0))});
}

template <typename T>
absl::Status Multiply(CudaStream& stream, const View& a, const View& b, const MutableView& c) {
  const kernels::BatchShape shape = BatchShapeOf(c);
  const int64_t depth = a.shape()[2];
  if (c.layout.count() >= kFewestForProductKernels / depth) {
    LINALGD_ASSIGN_OR_RETURN(const bool done, batched::Multiply(stream, a, b, c));
    if (done) return absl::OkStatus();
    if (PrefersRowSums(stream.gpu(), a, b)) return SumRows(stream, a, b, c);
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
