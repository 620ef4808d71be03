// Tiles of a panel in shared memory, their products, and the system that couples its reflectors.
//
// Reflectors V applied in turn subtract V y from x, where y solves a unit triangular system in
// tau V^T V, with tau V^T x on its right. That needs no division, so a tau of 0 is no special case.
#pragma once

#include "core/cuda/linalg/qr/panel.h"

namespace linalgd::core::kernels::qr {

inline constexpr int kWarp = 32;
inline constexpr int kWidth = kQrPanelWidth;
inline constexpr int kThreads = 256;
inline constexpr int kWarps = kThreads / kWarp;
// The columns of a square that each warp takes, where its lanes take the rows, or the reverse.
inline constexpr int kPerWarp = kWidth / kWarps;

__device__ inline int Lane() { return threadIdx.x % kWarp; }
__device__ inline int Warp() { return threadIdx.x / kWarp; }

// Indexed by column, then by row. With this padding a Patch reads it without bank conflicts.
template <typename T, int kRows>
using Tile = T[kWidth][kRows + 4];

// The same for accesses along whole rows and columns.
template <typename T>
using Square = T[kWidth][kWidth + 1];

// Up to kWidth columns of one matrix. All beyond them counts as zero.
template <typename T>
struct Strip {
  static __device__ Strip Of(const QrPanel<T>& panel, int64_t matrix, bool reflectors) {
    return {panel.Column(matrix, 0), 1, panel.pitch, panel.rows, panel.width, reflectors};
  }

  // Not for reflectors.
  __device__ Strip From(int64_t i, int j) const {
    return {&At(i, j), row, column, rows - i, columns - j, false};
  }
  __device__ bool Has(int64_t i, int j) const { return i < rows && j < columns; }
  __device__ T& At(int64_t i, int j) const { return data[i * row + j * column]; }

  T* data;
  int64_t row;
  int64_t column;
  int64_t rows;
  int columns;
  bool reflectors;  // Whether it has ones on the diagonal and zeros above, whatever is stored.
};

// A thread's share of a tile, on the way from global to shared memory.
template <typename T, int kRows>
class TileShare {
 public:
  __device__ void Fetch(const Strip<T>& strip, int64_t top) {
    const int64_t row = top + threadIdx.x % kRows;
    const int stored = strip.reflectors && row < strip.columns ? row : strip.columns;
    const int end = row < strip.rows ? stored : 0;
    const int one = row < strip.rows && stored < strip.columns ? stored : -1;
    const T* source = &strip.At(row, Column(0));
#pragma unroll
    for (int i = 0; i < kCount; ++i, source += kSpacing * strip.column) {
      values_[i] = Column(i) < end ? *source : T(Column(i) == one);
    }
  }

  __device__ void Put(Tile<T, kRows>& tile) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) tile[Column(i)][threadIdx.x % kRows] = values_[i];
  }

 private:
  static constexpr int kSpacing = kThreads / kRows;
  static constexpr int kCount = kWidth / kSpacing;

  static __device__ int Column(int i) { return threadIdx.x / kRows + i * kSpacing; }

  T values_[kCount];
};

// 32 x 16 elements of a product, spread over a warp as Hopper's matrix unit has them.
template <typename T>
class Patch {
 public:
  static constexpr int kRows = 32;
  static constexpr int kColumns = 16;

  // Calls visit(row, column, element) for this lane's elements.
  template <typename Visit>
  __device__ void ForEach(Visit visit) {
#pragma unroll
    for (int c = 0; c < 4; ++c) {
#pragma unroll
      for (int r = 0; r < 4; ++r) visit(Row(r), Column(c), values_[r][c]);
    }
  }

  // Adds the sums over k of a(row, k) b(k, column).
  template <int kDepth, typename A, typename B>
  __device__ void AddProduct(A a, B b) {
#if __CUDA_ARCH__ >= 900
    if constexpr (sizeof(T) == 8) {
      const int g = Lane() / 4;
#pragma unroll
      for (int step = 0; step < kDepth; step += 8) {
        const int k = step + Lane() % 4;
#pragma unroll
        for (int tile = 0; tile < 4; ++tile) {
          const int r = tile / 2 * 2;
          const int c = tile % 2 * 2;
          asm volatile(
              "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
              "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
              : "+d"(values_[r][c]), "+d"(values_[r][c + 1]), "+d"(values_[r + 1][c]),
                "+d"(values_[r + 1][c + 1])
              : "d"(a(Row(r), k)), "d"(a(Row(r + 1), k)), "d"(a(Row(r), k + 4)),
                "d"(a(Row(r + 1), k + 4)), "d"(b(k, 4 * c + g)), "d"(b(k + 4, 4 * c + g)));
        }
      }
    } else
#endif
    {
#pragma unroll 4
      for (int k = 0; k < kDepth; ++k) {
        ForEach([&](int row, int column, T& sum) { sum = fma(a(row, k), b(k, column), sum); });
      }
    }
  }

 private:
  static __device__ int Row(int r) { return 8 * r + Lane() / 4; }
  static __device__ int Column(int c) { return c / 2 * 8 + Lane() % 4 * 2 + c % 2; }

  T values_[4][4] = {};
};

// The warps of a block lie in pairs, side by side. These are the pair, and a patch's first column.
inline constexpr int kPairs = kWarps / 2;
__device__ inline int Pair() { return Warp() / 2; }
__device__ inline int PatchLeft() { return Warp() % 2 * (kWidth / 2); }

// The rows of a panel that a block multiplies by a square at a time.
inline constexpr int kStageRows = kPairs * kWarp;

// The warp's patch of `sums` += `stage` times `square`.
template <typename T>
__device__ void AddStageProduct(const Tile<T, kStageRows>& stage, const Tile<T, kWidth>& square,
                                Patch<T>& sums) {
  sums.template AddProduct<kWidth>(
      [&](int row, int k) { return stage[k][Pair() * kWarp + row]; },
      [&](int k, int column) { return square[PatchLeft() + column][k]; });
}

// Solves with the unit lower or upper triangle of `system`, of order `width`. A lane has one row of
// the warp's right-hand sides.
template <typename T>
__device__ void Substitute(const Square<T>& system, int width, bool lower, T (&y)[kPerWarp]) {
#pragma unroll 4
  for (int step = 1; step < width; ++step) {
    const int k = lower ? step - 1 : width - step;
    const bool waits = lower ? Lane() > k && Lane() < width : Lane() < k;
    const T coupling = system[k][Lane()];
#pragma unroll
    for (T& own : y) {
      const T known = __shfl_sync(~0u, own, k);
      if (waits) own = fma(-coupling, known, own);
    }
  }
}

}  // namespace linalgd::core::kernels::qr
