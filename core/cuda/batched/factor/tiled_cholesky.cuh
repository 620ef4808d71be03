// Left-looking Cholesky of matrices of up to 32 kWarps rows. A block owns a matrix, and a warp 32
// of its rows. For each panel of 32 columns, a warp brings its tile up to date; the warp on the
// diagonal factorizes its tile, and the threads below each solve for one row, in registers.
// Bound by the chain of square roots on the diagonal, and from about n = 256 by the products.
#pragma once

#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tile.cuh"

namespace linalgd::core::batched {

// Takes any strides. Writes column-major factors, in which the lanes' rows lie side by side.
template <typename T, int kWarps>
class TiledCholesky {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    const int n = args.rows;
    const Band own(n, RotatedWarp<kWarps>());
    Tile<T>* tiles = DynamicShared<Tile<T>>();
    Tile<T>& tile = tiles[own.number];
    T* l = static_cast<T*>(args.packed) + static_cast<long long>(blockIdx.x) * n * n;
    Verdict verdict;

#pragma unroll 1
    for (int number = 0; number < kWarps; ++number) {
      const Band panel(n, number);
      if (own.number >= number) {
        LoadTile(args, own, panel, tile, verdict);
        tile.SubtractProduct(Operand<T, false>{l + own.first, n},
                             Operand<T, false>{l + panel.first, n}, panel.first);
      }
      if (own.number == number) FactorDiagonal(tile, panel, verdict);
      __syncthreads();
      if (own.number >= number) {
        T x[kTileSize];
        Unpack<kTileSize>(tile.Row(Lane()), x);
        Tile<T>& diagonal = tiles[number];
        if (own.number > number) {
          diagonal.SolveLower(panel.size, x,
                              [&](int i, T value) { return value * diagonal.Spare(i); });
        }
        T* destination = l + (panel.first * n + own.first + Lane());
#pragma unroll
        for (int j = 0; j < kTileSize; ++j, destination += n) {
          if (Lane() < own.size && j < panel.size) *destination = x[j];
        }
      }
      __syncthreads();
    }
    verdict.ShareInBlock<kWarps>();
    if (threadIdx.x == 0) args.info[blockIdx.x] = verdict.info();
  }

 private:
  // Fills the tile from the input's lower triangle.
  static __forceinline__ void LoadTile(const Args& args, const Band& rows, const Band& columns,
                                       Tile<T>& tile, Verdict& verdict) {
    const int column = columns.first + Lane();
    const T* source = static_cast<const T*>(args.a) + blockIdx.x * args.batch_stride +
                      rows.first * args.row_stride + column * args.column_stride;
    tile.Load(column - rows.first, Lane() < columns.size ? rows.size : 0,
              [&](int i) { return source + i * args.row_stride; });
    AwaitCopies();
    T row[kTileSize];
    Unpack<kTileSize>(tile.Row(Lane()), row);
#pragma unroll
    for (int j = 0; j < kTileSize; ++j) verdict.RequireFinite(row[j]);
  }

  // Leaves L in the tile, and the reciprocals of its diagonal in Spare().
  static __forceinline__ void FactorDiagonal(Tile<T>& tile, const Band& panel, Verdict& verdict) {
    // The step's column, from the diagonal down.
    __shared__ Pack<T> column[kTileSize / Pack<T>::kWidth];
    T row[kTileSize];
    Unpack<kTileSize>(tile.Row(Lane()), row);
    ForEachStep(panel.size, [&](int k, auto left) {
      const Root<T> root(Broadcast<kWarpSize>(row[0], k), panel.first + k, verdict);
      const T element = root.Scale(row[0], Lane() == k);
      tile.At(Lane(), k) = element;
      __syncwarp();
      reinterpret_cast<T*>(column)[(Lane() - k) & (kTileSize - 1)] = element;
      __syncwarp();
      UpdateAndShift<left.value>(row, element, column);
    });
    tile.Spare(Lane()) = Reciprocal(tile.At(Lane(), Lane()));
  }
};

}  // namespace linalgd::core::batched
