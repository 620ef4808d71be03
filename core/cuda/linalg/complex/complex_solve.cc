// Substitution in halves that cuBLAS's product joins, down to tiles, which our kernel takes. So no
// division is left to the vendor.

#include "core/cuda/linalg/complex/complex_solve.h"

#include <utility>

#include "core/cuda/linalg/complex/tile_solve.h"
#include "core/cuda/vendor/gemm.h"

namespace linalgd::core {
namespace {

using kernels::kLargestComplexTile;

// Solves with the part of `triangle` on the rows from `top`, of which there are `order`.
template <typename T>
absl::Status SolveRows(CudaStream& stream, cublasHandle_t blas, const Triangle& triangle,
                       const MutableView& x, int64_t top, int64_t order) {
  const auto a = MatricesOf<const T>(triangle.matrices);
  const int64_t count = x.shape()[0];
  const int64_t columns = x.shape()[2];
  const kernels::Matrices<T> sides = {MatricesOf<T>(x).data, x.layout.strides[0], columns, 1};
  if (order <= kLargestComplexTile) {
    return CudaStatus(kernels::LaunchComplexTileSolve(stream.queue(), a.From(top, top),
                                                      triangle.lower, triangle.unit_diagonal,
                                                      sides.From(top, 0), {count, order, columns}),
                      "solve");
  }
  struct Half {
    int64_t top;
    int64_t order;
  };
  const int64_t cut =
      kernels::CeilDiv(order, int64_t{2} * kLargestComplexTile) * kLargestComplexTile;
  Half first = {top, cut};
  Half second = {top + cut, order - cut};
  if (!triangle.lower) std::swap(first, second);
  LINALGD_RETURN_IF_ERROR(SolveRows<T>(stream, blas, triangle, x, first.top, first.order));
  LINALGD_RETURN_IF_ERROR(Gemm<T>(blas, {-1, 0}, a.From(second.top, first.top),
                                  sides.From(first.top, 0), {1, 0}, sides.From(second.top, 0),
                                  {count, second.order, columns}, first.order));
  return SolveRows<T>(stream, blas, triangle, x, second.top, second.order);
}

}  // namespace

absl::Status SolveComplexTriangle(CudaStream& stream, const Triangle& triangle,
                                  const MutableView& x) {
  const int64_t order = x.shape()[1];
  const auto solve = x.dtype == DType::kC64 ? SolveRows<cuComplex> : SolveRows<cuDoubleComplex>;
  if (order <= kLargestComplexTile) return solve(stream, nullptr, triangle, x, 0, order);
  return stream.RunAtPriorityFor({x.layout.count(), 2 * order}, [&] {
    LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
    return solve(stream, blas.get(), triangle, x, 0, order);
  });
}

}  // namespace linalgd::core
