// A whole LU or Cholesky solve with matrices of up to 32 kWarps rows. A block owns a matrix, and a
// thread one row of the unknowns. The warp on the diagonal substitutes, and the others take its
// unknowns out of their rows while their next tiles are on the way. The grid's y shares out the
// right-hand sides. Bound by reading the factors, once for every kRhs of them.
#pragma once

#include "core/cuda/batched/solve/system.cuh"
#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tile.cuh"

namespace linalgd::core::batched {

template <typename T, System kSystem, bool kColumnMajor, int kRhs, int kWarps>
class TiledSolve {
 public:
  using Args = SolveArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Solved solved;
    const int warp = RotatedWarp<kWarps>();
    const int index = warp * kTileSize + Lane();
    const UnknownRow<T, kSystem, kRhs> row(args, blockIdx.x, index, index < args.n);
    for (long long column = blockIdx.y * kRhs; column < args.rhs; column += gridDim.y * kRhs) {
      T x[1][kRhs];
      row.Load(args, column, x[0]);
      Solve<Sweep<kSystem, kColumnMajor, true>>(args, warp, solved, x);
      Solve<Sweep<kSystem, kColumnMajor, false>>(args, warp, solved, x);
      row.Store(args, column, x[0]);
    }
  }

 private:
  // Steps take turns, so that one barrier each is enough.
  using Solved = Pack<T>[2][kRhs][kTileSize / Pack<T>::kWidth];

  template <typename Triangle>
  static __forceinline__ void Solve(const Args& args, int warp, Solved& solved, T (&x)[1][kRhs]) {
    constexpr int kDirection = Triangle::kLower ? 1 : -1;
    const int n = args.n;
    const T* factors =
        static_cast<const T*>(args.packed) + static_cast<long long>(blockIdx.x) * n * n;
    Tile<T>& tile = DynamicShared<Tile<T>>()[warp];
    const auto load = [&](int panel) {
      const int row = (Triangle::kMirrored ? panel : warp) * kTileSize;
      const int column = (Triangle::kMirrored ? warp : panel) * kTileSize + Lane();
      const T* source = factors + (row * n + column);
      constexpr bool kStoredBelow = Triangle::kLower != Triangle::kMirrored;
      const int end = kStoredBelow ? n : column + 1;
      tile.Load(kStoredBelow ? column - row : 0, column < n ? end - row : 0,
                [&](int i) { return source + i * n; });
    };

    int panel = Triangle::kLower ? 0 : kWarps - 1;
    load(panel);
#pragma unroll 1
    for (int step = 0; step < kWarps; ++step, panel += kDirection) {
      const int ahead = (warp - panel) * kDirection;
      T elements[kTileSize];
      if (ahead >= 0) {
        AwaitCopies();
        if constexpr (Triangle::kMirrored) {
          tile.ReadColumn(Lane(), elements);
        } else {
          Unpack<kTileSize>(tile.Row(Lane()), elements);
        }
      }
      if (ahead > 0) load(panel + kDirection);
      if (ahead == 0) {
        Substitute<kWarpSize, kTileSize, Triangle::kLower, Triangle::kUnit>(
            x, [&](int, int k) { return elements[k]; },
            [&](int) { return tile.At(Lane(), Lane()); });
#pragma unroll
        for (int c = 0; c < kRhs; ++c) reinterpret_cast<T*>(solved[step % 2][c])[Lane()] = x[0][c];
      }
      if (step == kWarps - 1) break;
      __syncthreads();
      if (ahead <= 0) continue;
#pragma unroll
      for (int c = 0; c < kRhs; ++c) {
        T known[kTileSize];
        Unpack<kTileSize>(solved[step % 2][c], known);
#pragma unroll
        for (int k = 0; k < kTileSize; ++k) x[0][c] = fma(-elements[k], known[k], x[0][c]);
      }
    }
  }
};

}  // namespace linalgd::core::batched
