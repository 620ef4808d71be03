#include "core/cuda/linalg/triangular/triangular.h"

#include <memory>
#include <utility>

#include "core/cuda/linalg/complex/complex_solve.h"
#include "core/cuda/linalg/cuda_linalg.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/gemm.h"
#include "core/runtime/bridge.h"

namespace linalgd::core {
namespace {

using kernels::CeilDiv;
using kernels::Chain;
using kernels::kTile;
using kernels::Triangles;

// Up to this order a thread solves a column alone.
constexpr int64_t kLargestTiny = 24;
// Strips take this order in one launch.
constexpr int kLargestStrip = 256;
// The chain reads the factor once for every 4 or 8 right-hand sides. Products read it once for all.
// The server merges solves up to this width, since the chain gives a column the same bits in any
// company.
constexpr int64_t kMostChainedSides = 64;
// From here on the inverses are within a quarter of the factors.
constexpr int64_t kSmallestPrepared = 288;

struct InvertedTiles final : Factors::Extra {
  absl::StatusOr<std::unique_ptr<Extra>> CopyOver(const Bridge& bridge) const override {
    auto copy = std::make_unique<InvertedTiles>();
    LINALGD_ASSIGN_OR_RETURN(copy->tiles, bridge.Copy(tiles));
    LINALGD_ASSIGN_OR_RETURN(copy->methods, bridge.Copy(methods));
    return copy;
  }

  Memory tiles;    // [count, kTile, kTile]. Those of L and U share a tile, as the factors do.
  Memory methods;  // [2, count], for L and U.
};

template <typename T>
kernels::Sweep<T> Transposed(kernels::Sweep<T> sweep) {
  std::swap(sweep.triangle.matrices.row, sweep.triangle.matrices.column);
  std::swap(sweep.inverses.tiles.row, sweep.inverses.tiles.column);
  sweep.triangle.lower = !sweep.triangle.lower;
  return sweep;
}

// L, and then U or L^T.
template <typename T>
Chain<T> ChainOf(const Factors& factors) {
  const auto& extra = static_cast<const InvertedTiles&>(*factors.extra);
  const auto packed = MatricesOf<const T>(factors.packed_view());
  const int n = static_cast<int>(factors.rows);
  const kernels::Matrices<T> tiles = {extra.tiles.as<T>(), kTile * kTile, kTile, 1};
  auto* const methods = extra.methods.as<kernels::TileMethod>();
  const bool lu = factors.method == Method::kLu;
  const kernels::Sweep<T> lower = {{packed, n, true, lu}, {tiles, methods}};
  const kernels::Sweep<T> upper = {{packed, n, false, false}, {tiles, methods + CeilDiv(n, kTile)}};
  return {{lower, lu ? upper : Transposed(lower)}, 2};
}

template <typename T>
absl::Status RunChain(CudaStream& stream, Chain<T> chain, const kernels::ChainSides<T>& sides) {
  chain.limit = stream.owner().wait_limit();
  Memory held;
  LINALGD_ASSIGN_OR_RETURN(std::byte* const work,
                           stream.Workspace(kernels::ChainWorkBytes(chain, sides.columns), held));
  return CudaStatus(
      kernels::LaunchChainSolve(stream.queue(), chain, sides, work, stream.gpu().largest_cluster),
      "solve");
}

template <typename T>
absl::Status Solve(CudaStream& stream, const Triangle& triangle, const MutableView& x) {
  const kernels::BatchShape shape = BatchShapeOf(x);
  const Triangles<T> triangles = {MatricesOf<const T>(triangle.matrices),
                                  static_cast<int>(shape.rows), triangle.lower,
                                  triangle.unit_diagonal};
  const kernels::Matrices<T> sides = {MatricesOf<T>(x).data, x.layout.strides[0], shape.columns, 1};
  if (shape.rows <= kLargestTiny) {
    return CudaStatus(
        kernels::MatrixBatch<T>::Substitute(stream.queue(), triangles.matrices, triangle.lower,
                                            triangle.unit_diagonal, sides, shape),
        "solve");
  }
  if (shape.rows <= kLargestStrip) {
    return SolveInStrips(stream.queue(), nullptr, triangles, sides, shape.count, shape.columns);
  }
  if (shape.count == 1 && shape.columns <= kMostChainedSides) {
    return RunChain<T>(stream, {{{triangles}}},
                       {sides.data, sides.data, static_cast<int>(shape.columns)});
  }
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
  return SolveInStrips(stream.queue(), blas.get(), triangles, sides, shape.count, shape.columns);
}

}  // namespace

template <typename T>
absl::Status SolveInStrips(cudaStream_t queue, cublasHandle_t blas, const Triangles<T>& triangles,
                           kernels::Matrices<T> x, int64_t count, int64_t columns) {
  const int n = triangles.order;
  if (n <= kLargestStrip) {
    return CudaStatus(kernels::LaunchStripSolve(queue, triangles, x, count, columns), "solve");
  }
  struct Half {
    int top;
    int order;
  };
  const int cut = static_cast<int>(CeilDiv(n, 2 * kLargestStrip) * kLargestStrip);
  Half first = {0, cut};
  Half second = {cut, n - cut};
  if (!triangles.lower) std::swap(first, second);
  const auto solve = [&](Half half) {
    Triangles<T> part = triangles;
    part.matrices = triangles.matrices.From(half.top, half.top);
    part.order = half.order;
    return SolveInStrips(queue, blas, part, x.From(half.top, 0), count, columns);
  };
  LINALGD_RETURN_IF_ERROR(solve(first));
  LINALGD_RETURN_IF_ERROR(Gemm<T>(blas, -1, triangles.matrices.From(second.top, first.top),
                                  x.From(first.top, 0), 1, x.From(second.top, 0),
                                  {count, second.order, columns}, first.order));
  return solve(second);
}

template absl::Status SolveInStrips(cudaStream_t, cublasHandle_t, const Triangles<float>&,
                                    kernels::Matrices<float>, int64_t, int64_t);
template absl::Status SolveInStrips(cudaStream_t, cublasHandle_t, const Triangles<double>&,
                                    kernels::Matrices<double>, int64_t, int64_t);

absl::Status PrepareSolves(CudaStream& stream, Factors& factors) {
  if (factors.count > 1 || factors.rows < kSmallestPrepared) return absl::OkStatus();
  const int64_t count = CeilDiv(factors.rows, kTile);
  auto extra = std::make_unique<InvertedTiles>();
  LINALGD_ASSIGN_OR_RETURN(extra->tiles,
                           stream.Allocate(ByteCount(factors.dtype, {count, kTile, kTile})));
  LINALGD_ASSIGN_OR_RETURN(extra->methods,
                           stream.Allocate(2 * count * sizeof(kernels::TileMethod)));
  factors.extra = std::move(extra);
  return VisitReal(factors.dtype, [&]<typename T>(T) {
    Chain<T> chain = ChainOf<T>(factors);
    if (factors.method == Method::kCholesky) chain.sweep_count = 1;
    return CudaStatus(kernels::LaunchInvertTiles(stream.queue(), chain), "inverting tiles");
  });
}

bool HasInvertedTiles(const Factors& factors) {
  return dynamic_cast<const InvertedTiles*>(factors.extra.get()) != nullptr;
}

absl::StatusOr<bool> SolvePrepared(CudaStream& stream, const Factors& factors, bool transpose,
                                   const View& b, const MutableView& x) {
  const int64_t columns = x.shape()[2];
  if (columns > kMostChainedSides) return false;
  LINALGD_RETURN_IF_ERROR(VisitReal(x.dtype, [&]<typename T>(T) {
    Chain<T> chain = ChainOf<T>(factors);
    kernels::ChainSides<T> sides = {MatricesOf<const T>(b).data, MatricesOf<T>(x).data,
                                    static_cast<int>(columns)};
    if (factors.method == Method::kLu) {
      (transpose ? sides.x_rows : sides.b_rows) = factors.permutation.as<int32_t>();
      if (transpose) chain = {{Transposed(chain.sweeps[1]), Transposed(chain.sweeps[0])}, 2};
    }
    return RunChain(stream, chain, sides);
  }));
  return true;
}

absl::Status CudaLinalg::TriangularSolve(const Triangle& triangle, const MutableView& x) {
  if (x.dtype.is_complex()) return SolveComplexTriangle(stream_, triangle, x);
  return stream_.RunAtPriorityFor({x.layout.count(), x.shape()[1] / 2}, [&] {
    return VisitReal(x.dtype, [&]<typename T>(T) { return Solve<T>(stream_, triangle, x); });
  });
}

}  // namespace linalgd::core
