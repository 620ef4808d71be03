// Inverts the diagonal tiles of triangles, and judges how far each inverse can be trusted. A block
// owns a tile T, and a warp a few columns of its inverse Z. Bound by the latency of substitution.
//
// The residual of x = Z b exceeds that of substitution by up to the growth, the norm of |T| |Z|.
// One step of refinement removes that as long as the square of the growth is below 1 / eps.
#include "core/cuda/linalg/triangular/triangle_tiles.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kWarps = kTileThreads / kWarp;
constexpr int kColumns = kTile / kWarps;

// The growth adds up sizes where rounding errors partly cancel, so it overstates them several
// times.
constexpr double kHarmlessGrowth = 16;
template <typename T>
constexpr double kRefinableGrowth = sizeof(T) == 4 ? 0x1p14 : 0x1p28;

template <typename T>
__global__ void __launch_bounds__(kTileThreads)
    InvertTilesKernel(const __grid_constant__ Chain<T> chain) {
  __shared__ SharedTile<T> tile;
  __shared__ T row_sums[kWarps][kTile];
  __shared__ T sums[2][kTile];  // Of |Z|, by row and by column.
  const Sweep<T>& sweep = chain.sweeps[blockIdx.x % chain.sweep_count];
  const Triangles<T>& triangle = sweep.triangle;
  const int index = blockIdx.x / chain.sweep_count;
  const int top = index * kTile;
  const int warp = threadIdx.x / kWarp;

  Patch<T> patch(triangle.matrices.column == 1);
  patch.Load(triangle.matrices.data, PitchOf(triangle.matrices), top, top, triangle.order);
  patch.Trim(triangle, top);
  patch.Store(tile);
  __syncthreads();

  T z[2][kColumns];
  const int rows[2] = {RowOfLane(0, triangle.lower), RowOfLane(1, triangle.lower)};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int c = 0; c < kColumns; ++c) z[half][c] = rows[half] == warp * kColumns + c;
  }
  SubstituteInWarp(tile, triangle.lower, z);

  const Matrices<T>& out = sweep.inverses.tiles;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int i = rows[half];
    T sum = 0;
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const int j = warp * kColumns + c;
      sum += fabs(z[half][c]);
      if (i == j ? !triangle.unit_diagonal : triangle.lower == (i > j)) {
        out.data[index * out.batch + i * out.row + j * out.column] = z[half][c];
      }
    }
    row_sums[warp][i] = sum;
  }
#pragma unroll
  for (int c = 0; c < kColumns; ++c) {
    T sum = fabs(z[0][c]) + fabs(z[1][c]);
    for (int half = kWarp / 2; half > 0; half /= 2) sum += __shfl_xor_sync(~0u, sum, half);
    if (threadIdx.x % kWarp == 0) sums[1][warp * kColumns + c] = sum;
  }
  __syncthreads();
  if (threadIdx.x < kTile) {
    T sum = 0;
    for (const auto& of_warp : row_sums) sum += of_warp[threadIdx.x];
    sums[0][threadIdx.x] = sum;
  }
  __syncthreads();

  // The rows of |T| |Z|, and the columns of |Z| |T| for the transposed system. NaN is too much.
  T growth = 0;
  if (threadIdx.x < 2 * kTile) {
    const int transposed = threadIdx.x / kTile;
    const int i = threadIdx.x % kTile;
#pragma unroll 8
    for (int j = 0; j < kTile; ++j) {
      growth += fabs(transposed ? tile[j][i] : tile[i][j]) * sums[transposed][j];
    }
  }
  // Nor may the inverse come near underflow, where it would lose digits.
  if (threadIdx.x < kTile && !HasSafeReciprocal(tile[threadIdx.x][threadIdx.x])) growth = HUGE_VALF;
  const bool harmful = __syncthreads_or(!(growth <= kHarmlessGrowth));
  const bool hopeless = __syncthreads_or(!(growth <= kRefinableGrowth<T>));
  if (threadIdx.x != 0) return;
  sweep.inverses.methods[index] = hopeless  ? TileMethod::kSubstitution
                                  : harmful ? TileMethod::kRefinedInverse
                                            : TileMethod::kInverse;
}

}  // namespace

template <typename T>
cudaError_t LaunchInvertTiles(cudaStream_t queue, const Chain<T>& chain) {
  const int64_t tiles = CeilDiv(chain.sweeps[0].triangle.order, kTile);
  return Launch<InvertTilesKernel<T>>({tiles * chain.sweep_count, kTileThreads}, queue, chain);
}

template cudaError_t LaunchInvertTiles(cudaStream_t, const Chain<float>&);
template cudaError_t LaunchInvertTiles(cudaStream_t, const Chain<double>&);

}  // namespace linalgd::core::kernels
