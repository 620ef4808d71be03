// A whole LU or Cholesky solve with matrices of more than 32 rows and many right-hand sides. A
// block is one warp, which owns 32 columns of the unknowns of one matrix and walks down them and
// back up, a tile at a time: a product takes out what is known, and then a thread solves for one
// column. The grid's y shares out the right-hand sides. Bound by the products.
#pragma once

#include "core/cuda/batched/solve/system.cuh"
#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tile.cuh"

namespace linalgd::core::batched {

// Not for a transposed LU, whose last step would permute rows that are still in use. A matrix's
// right-hand sides have fewer than 2^31 elements.
template <typename T, System kSystem, bool kColumnMajor>
class WideSolve {
 public:
  using Args = SolveArgs;

  static __forceinline__ void Run(const Args& args) {
    const int bands = DivideUp(args.n, kTileSize);
    for (int first = blockIdx.y * kTileSize; first < args.rhs; first += gridDim.y * kTileSize) {
#pragma unroll 1
      for (int number = 0; number < bands; ++number) {
        Solve<Sweep<kSystem, kColumnMajor, true>>(args, Band(args.n, number), first);
      }
#pragma unroll 1
      for (int number = bands - 1; number >= 0; --number) {
        Solve<Sweep<kSystem, kColumnMajor, false>>(args, Band(args.n, number), first);
      }
    }
  }

 private:
  template <typename Triangle>
  static __forceinline__ void Solve(const Args& args, const Band& band, int first_column) {
    const int n = args.n;
    const int rhs = args.rhs;
    const long long first_row = static_cast<long long>(blockIdx.x) * n;
    const T* factors = static_cast<const T*>(args.packed) + first_row * n;
    const T* b = static_cast<const T*>(args.b) + first_row * rhs + first_column;
    T* x = static_cast<T*>(args.x) + first_row * rhs + first_column;
    const int columns = min(rhs - first_column, kTileSize);
    Tile<T>& sides = DynamicShared<Tile<T>>()[0];
    Tile<T>& triangle = DynamicShared<Tile<T>>()[1];
    // The band's rows in the order of solving, in which an upper triangle is a lower one.
    const auto turned = [&](int i) { return Triangle::kLower ? i : max(band.size - 1 - i, 0); };

    int origin = band.first + Lane();
    if (kSystem == System::kLu && Triangle::kLower) origin = args.permutation[first_row + origin];
    sides.Load(0, Lane() < columns ? band.size : 0, [&](int i) {
      return (Triangle::kLower ? b : x) + (Broadcast<kWarpSize>(origin, i) * rhs + Lane());
    });
    const T* corner = factors + band.first * (n + 1);
    triangle.template Load<Triangle::kMirrored>(0, Lane() < band.size ? band.size : 0, [&](int i) {
      return corner + (turned(i) * n + turned(Lane()));
    });
    AwaitCopies();
    __shared__ Divisor<T> divisors[kTileSize];
    if constexpr (!Triangle::kUnit) divisors[Lane()] = Divisor<T>(triangle.At(Lane(), Lane()));
    __syncwarp();

    const int known = Triangle::kLower ? 0 : band.first + band.size;
    const int beside = Triangle::kMirrored ? known * n + band.first : band.first * n + known;
    sides.SubtractProduct(Operand<T, !Triangle::kMirrored>{factors + beside, n},
                          Operand<T, false>{x + known * rhs, rhs, columns},
                          Triangle::kLower ? band.first : n - known);
    T column[kTileSize];
#pragma unroll
    for (int i = 0; i < kTileSize; ++i) column[i] = sides.At(turned(i), Lane());
    triangle.SolveLower(band.size, column, [](int i, T value) {
      return Triangle::kUnit ? value : divisors[i].Divide(value);
    });
    T* destination = x + ((band.first + turned(0)) * rhs + Lane());
#pragma unroll
    for (int i = 0; i < kTileSize; ++i, destination += Triangle::kLower ? rhs : -rhs) {
      if (i < band.size && Lane() < columns) *destination = column[i];
    }
  }
};

}  // namespace linalgd::core::batched
