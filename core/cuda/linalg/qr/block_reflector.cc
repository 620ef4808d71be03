// Reflectors V applied in turn subtract V y from x, where y_j = tau_j v_j^T (x - what the earlier
// ones have subtracted). That is a unit triangular system in tau V^T V, with tau V^T x on its
// right. It needs no division, so a tau of 0 is no special case.

#include "core/cuda/linalg/qr/block_reflector.h"

#include <algorithm>

#include "core/cuda/vendor/gemm.h"
#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// The most that a triangular solve takes in one launch.
constexpr int64_t kWidth = 256;

// c = alpha a b + beta c.
absl::Status Multiply(CudaStream& stream, double alpha, const View& a, const View& b, double beta,
                      const MutableView& c) {
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
  return VisitReal(c.dtype, [&]<typename T>(T) {
    return Gemm<T>(blas.get(), alpha, MatricesOf<const T>(a), MatricesOf<const T>(b), beta,
                   MatricesOf<T>(c), BatchShapeOf(c), a.shape()[2]);
  });
}

absl::Status ApplyBlock(CudaStream& stream, const Factors& qr, int64_t first, bool transpose,
                        const MutableView& x) {
  const int64_t width = std::min(kWidth, qr.steps() - first);
  const int64_t below = qr.rows - first - width;
  const View packed = qr.packed_view();
  const View panel = packed.With(packed.layout.Sliced(2, first, width));
  LINALGD_ASSIGN_OR_RETURN(const Buffer top,
                           Buffer::Uninitialized(stream, {x.dtype, {qr.count, width, width}}));
  LINALGD_ASSIGN_OR_RETURN(const Buffer system, Buffer::Uninitialized(stream, top.type()));
  LINALGD_ASSIGN_OR_RETURN(
      const Buffer y, Buffer::Uninitialized(stream, {x.dtype, {qr.count, width, x.shape()[2]}}));
  LINALGD_RETURN_IF_ERROR(stream.linalg().CopyTriangle(
      {Rows(panel, first, width), /*lower=*/true, /*unit_diagonal=*/true}, top.view()));

  // The rows of V with those of x. The first hold R too, and so were copied.
  absl::InlinedVector<std::pair<View, MutableView>, 2> parts = {
      {top.view(), Rows(x, first, width)}};
  if (below > 0)
    parts.emplace_back(Rows(panel, first + width, below), Rows(x, first + width, below));
  double kept = 0;
  for (const auto& [v, rows] : parts) {
    LINALGD_RETURN_IF_ERROR(Multiply(stream, 1, Transposed(v), v, kept, system.view()));
    LINALGD_RETURN_IF_ERROR(Multiply(stream, 1, Transposed(v), rows, kept, y.view()));
    kept = 1;
  }
  const View tau = {qr.tau.data(), qr.dtype, {first, {qr.count, width, 1}, {qr.steps(), 1, 0}}};
  for (const Buffer* const scaled : {&system, &y}) {
    LINALGD_RETURN_IF_ERROR(
        MapInto(stream, MapKind::kMultiply, scaled->view(), tau, scaled->view()));
  }
  LINALGD_RETURN_IF_ERROR(stream.linalg().TriangularSolve(
      {system.view(), /*lower=*/transpose, /*unit_diagonal=*/true}, y.view()));
  for (const auto& [v, rows] : parts)
    LINALGD_RETURN_IF_ERROR(Multiply(stream, -1, v, y.view(), 1, rows));
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyQInBlocks(CudaStream& stream, const Factors& qr, bool transpose,
                            const MutableView& x) {
  const int64_t blocks = kernels::CeilDiv(qr.steps(), kWidth);
  for (int64_t i = 0; i < blocks; ++i) {
    LINALGD_RETURN_IF_ERROR(
        ApplyBlock(stream, qr, (transpose ? i : blocks - 1 - i) * kWidth, transpose, x));
  }
  return absl::OkStatus();
}

}  // namespace linalgd::core
