// A tile in the registers of a block, and the products that are taken from it.
#pragma once

#include "core/cuda/linalg/cholesky/cholesky_tiles.h"
#include "core/cuda/linalg/cholesky/machine.cuh"

namespace linalgd::core::kernels::cholesky {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = ~0u;
// The columns of a tile that are finished together.
inline constexpr int kStrip = 16;
inline constexpr int kStrips = kTileColumns / kStrip;

// The elements in the widest load.
template <typename T>
inline constexpr int kPackWidth = 16 / sizeof(T);

// Parts of a column of L in shared memory: in the tile's rows, and in the rows that have the
// numbers of its columns. The padding spreads four columns over all banks.
template <typename T>
using LeftColumn = T[kTileRows + 4];
template <typename T>
using RightColumn = T[kTileColumns + 4];

template <typename T>
__device__ void ReadPack(const T* from, T* values) {
  const auto pack = *reinterpret_cast<const Pack<T, kPackWidth<T>>*>(from);
#pragma unroll
  for (int i = 0; i < kPackWidth<T>; ++i) values[i] = pack.values[i];
}

// A warp owns 32 rows, and a thread 4 x 4 elements of each strip in them. They are kept negated,
// since the matrix unit can only add.
//
// In f32 each run of products is summed by itself, as BLAS does it, so that small ones are not
// rounded away one by one. f64 has no registers for that, and takes them in a single run.
template <typename T>
class TileSums {
 public:
  // Sets each element to element(row, column), which count from the tile's corner.
  template <typename Element>
  __device__ void Load(Element element) {
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
#pragma unroll
      for (int j = 0; j < kStrips * kSide; ++j) {
        const T value = -element(Row(i), j / kSide * kStrip + Column(j % kSide));
        (kHasRuns ? earlier_ : sums_)[j / kSide][i][j % kSide] = value;
      }
    }
  }

  __device__ void EndRun() {
#pragma unroll
    for (int i = 0; kHasRuns && i < kSide; ++i) {
#pragma unroll
      for (int j = 0; j < kStrips * kSide; ++j) {
        earlier_[j / kSide][i][j % kSide] += sums_[j / kSide][i][j % kSide];
        sums_[j / kSide][i][j % kSide] = 0;
      }
    }
  }

  // Takes the outer products of kDepth pairs of columns from the strips `begin` to before `end`.
  // Calls `meanwhile` once, where its instructions cost least.
  template <int kDepth, typename Meanwhile>
  __device__ void Subtract(const LeftColumn<T>* left, const RightColumn<T>* right, int begin,
                           int end, Meanwhile meanwhile) {
    if constexpr (kHasMatrixUnit && sizeof(T) == 8) {
      SubtractOnMatrixUnit<kDepth>(left, right, begin, end, meanwhile);
    } else {
      meanwhile();
#pragma unroll 2
      for (int k = 0; k < kDepth; k += kSide) SubtractFour(left + k, right + k, begin, end);
    }
  }

  // Writes the warp's rows of one strip.
  __device__ void Write(int strip, LeftColumn<T>* columns) const {
#pragma unroll
    for (int s = 0; s < kStrips; ++s) {
      if (s != strip) continue;
#pragma unroll
      for (int j = 0; j < kSide; ++j) {
#pragma unroll
        for (int i = 0; i < kSide; i += kWidth) {
          Pack<T, kWidth> pack;
#pragma unroll
          for (int w = 0; w < kWidth; ++w) {
            // Unlike a negation, a difference never gives -0.
            pack.values[w] = (kHasRuns ? 0 - earlier_[s][i + w][j] : 0) - sums_[s][i + w][j];
          }
          *reinterpret_cast<Pack<T, kWidth>*>(&columns[Column(j)][Row(i)]) = pack;
        }
      }
    }
  }

 private:
  static constexpr bool kHasRuns = sizeof(T) == 4;
  static constexpr int kSide = 4;
  static constexpr int kWidth = kPackWidth<T>;

  static __device__ int Down() { return threadIdx.x % kWarp / 4; }
  static __device__ int Across() { return threadIdx.x % 4; }

  // The thread's rows in the tile, and its columns in a strip. Both come in whole packs.
  static __device__ int Row(int i) {
    return threadIdx.x / kWarp * kWarp + (i / kWidth * 8 + Down()) * kWidth + i % kWidth;
  }
  static __device__ int Column(int j) { return (j / kWidth * 4 + Across()) * kWidth + j % kWidth; }

  __device__ void SubtractFour(const LeftColumn<T>* left, const RightColumn<T>* right, int begin,
                               int end) {
    T x[kSide][kSide];
#pragma unroll
    for (int k = 0; k < kSide; ++k) {
#pragma unroll
      for (int i = 0; i < kSide; i += kWidth) ReadPack(&left[k][Row(i)], &x[k][i]);
    }
#pragma unroll
    for (int s = 0; s < kStrips; ++s) {
      if (s < begin || s >= end) continue;
#pragma unroll
      for (int k = 0; k < kSide; ++k) {
        T y[kSide];
#pragma unroll
        for (int j = 0; j < kSide; j += kWidth) ReadPack(&right[k][s * kStrip + Column(j)], &y[j]);
#pragma unroll
        for (int i = 0; i < kSide; ++i) {
#pragma unroll
          for (int j = 0; j < kSide; ++j) sums_[s][i][j] = fma(x[k][i], y[j], sums_[s][i][j]);
        }
      }
    }
  }

  // The unit's rows g and g + 8 stand for a pack of neighbouring rows.
  template <int kDepth, typename Meanwhile>
  __device__ void SubtractOnMatrixUnit(const LeftColumn<T>* left, const RightColumn<T>* right,
                                       int begin, int end, Meanwhile meanwhile) {
    left += Across();
    right += Across();
    T x[kDepth / 8][2][4];
#pragma unroll
    for (int k = 0; k < kDepth; k += 4) {
#pragma unroll
      for (int i = 0; i < kSide; i += 2) ReadPack(&left[k][Row(i)], &x[k / 8][i / 2][k % 8 / 2]);
    }
#pragma unroll
    for (int s = 0; s < kStrips; ++s) {
      if (s == 2) meanwhile();
      if (s < begin || s >= end) continue;
#pragma unroll
      for (int k = 0; k < kDepth; k += 8) {
#pragma unroll
        for (int j = 0; j < kSide; j += 2) {
          const int column = s * kStrip + 4 * j + Down();
          const T y[2] = {right[k][column], right[k + 4][column]};
#pragma unroll
          for (int i = 0; i < kSide; i += 2) {
            MultiplyAdd(x[k / 8][i / 2], y, &sums_[s][i][j], &sums_[s][i + 1][j]);
          }
        }
      }
    }
  }

  T sums_[kStrips][kSide][kSide] = {};
  T earlier_[kStrips][kSide][kSide] = {};  // The elements, and the runs that have ended.
};

}  // namespace linalgd::core::kernels::cholesky
