// A 32 x 32 tile in a warp's registers, from which outer products are subtracted. There are two
// ways to deal it out to the lanes, with the same calls:
//
//   ForEachPart(tile, visit) calls visit(pack of the tile, the registers that stand for it).
//   Subtract(tile, left, right) takes kChunk outer products, of rows left + i and right + i.
#pragma once

#include "core/cuda/batched/warp.cuh"

namespace linalgd::core::batched {

inline constexpr int kChunk = 8;

// Each thread has 4 rows and 8 columns.
template <typename T, bool kOnMatrixUnit = kHasMatrixUnit && sizeof(T) == 8>
class Sums {
 public:
  template <typename Tile, typename Visit>
  __forceinline__ void ForEachPart(Tile& tile, Visit visit) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      Pack<T>* row = tile.Row((i / kWidth * 8 + down_) * kWidth + i % kWidth);
#pragma unroll
      for (int p = 0; p < 8 / kWidth; ++p) visit(row + across_ + 4 * p, sums_[i] + p * kWidth);
    }
  }

  template <typename Tile>
  __forceinline__ void Subtract(Tile& tile, int left, int right) {
#pragma unroll
    for (int k = 0; k < kChunk; ++k) {
      T x[4];
      T y[8];
      Gather<8>(tile.Row(left + k) + down_, x);
      Gather<4>(tile.Row(right + k) + across_, y);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 8; ++j) sums_[i][j] = fma(-x[i], y[j], sums_[i][j]);
      }
    }
  }

 private:
  static constexpr int kWidth = Pack<T>::kWidth;

  // Reads every kStride-th pack.
  template <int kStride, int kCount>
  static __forceinline__ void Gather(const Pack<T>* packs, T (&values)[kCount]) {
#pragma unroll
    for (int p = 0; p < kCount / kWidth; ++p) {
      Unpack<kWidth>(packs + p * kStride, values + p * kWidth);
    }
  }

  // Shared memory serves a wide load at twice the rate if lanes 1 or 2 apart read the same pack.
  const int down_ = (Lane() >> 1 & 1) | (Lane() >> 2 & 6);
  const int across_ = (Lane() & 1) | (Lane() >> 1 & 2);
  T sums_[4][8];
};

// Eight pieces of 16 x 8, each laid out as MultiplyAdd() wants it.
template <>
class Sums<double, true> {
 public:
  template <typename Tile, typename Visit>
  __forceinline__ void ForEachPart(Tile& tile, Visit visit) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        visit(tile.Row(8 * i + Lane() / 4) + 4 * j + Member<4>(), sums_[i / 2][j] + i % 2 * 2);
      }
    }
  }

  template <typename Tile>
  __forceinline__ void Subtract(Tile& tile, int left, int right) {
    // Any order of the products will do, and this one has no bank conflicts.
    const auto element = [&](int side, int half, int piece) {
      return tile.At(side + 2 * Member<4>() + half, 8 * piece + Lane() / 4);
    };
    double x[2][4];
#pragma unroll
    for (int i = 0; i < 8; ++i) x[i / 4][i % 4] = -element(left, i % 4 / 2, i / 4 * 2 + i % 2);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const double y[2] = {element(right, 0, j), element(right, 1, j)};
#pragma unroll
      for (int i = 0; i < 2; ++i) MultiplyAdd(x[i], y, sums_[i][j]);
    }
  }

 private:
  double sums_[2][4][4];
};

}  // namespace linalgd::core::batched
