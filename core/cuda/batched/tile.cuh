// A 32 x 32 piece of a matrix in shared memory, and what the warp that owns it does with it.
#pragma once

#include "core/cuda/batched/sums.cuh"

namespace linalgd::core::batched {

inline constexpr int kTileSize = kWarpSize;

// The rows, and likewise the columns, of one tile of a matrix of order n. The narrow band comes
// first, where it shortens the panel that keeps every warp busy, and leaves every later one whole.
struct Band {
  __forceinline__ Band(int n, int number) : number(number) {
    const int end = (n - 1) % kTileSize + 1 + number * kTileSize;
    size = min(end, kTileSize);
    first = end - size;
  }

  int number;
  int first;
  int size;
};

// One side of a product, in global memory: 32 lines, which are the rows of the left side and the
// columns of the right side.
template <typename T, bool kLinesAreContiguous>
struct Operand {
  const T* first;
  int pitch;
};

// The last of `lines` stands in for those that do not exist.
template <typename T>
struct Operand<T, false> {
  const T* first;
  int pitch;
  int lines = kTileSize;
};

// A rank-1 update of the first kLeft elements of a row, which also drops the first of them. So a
// loop over the steps of a panel finds its column in a fixed register, and need not be unrolled.
template <int kLeft, typename T>
__forceinline__ void UpdateAndShift(T (&row)[kTileSize], T multiplier, const Pack<T>* pivot_row) {
  T upper[kLeft];
  Unpack<kLeft>(pivot_row, upper);
#pragma unroll
  for (int j = 1; j < kLeft; ++j) row[j - 1] = fma(-multiplier, upper[j], row[j]);
}

// Calls step(k, left) for each k below `width`. `left` is width - k, rounded up to a multiple of 8.
template <int kLeft = kTileSize, typename Step>
__forceinline__ void ForEachStep(int width, Step step, int k = 0) {
#pragma unroll 1
  for (; k < width - (kLeft - 8); ++k) step(k, Constant<kLeft>{});
  if constexpr (kLeft > 8) ForEachStep<kLeft - 8>(width, step, k);
}

template <typename T>
class Tile {
 public:
  __forceinline__ Pack<T>* Row(int row) { return packs_[row]; }
  __forceinline__ T& At(int row, int column) { return reinterpret_cast<T*>(packs_[row])[column]; }
  // Room for one more value in each row.
  __forceinline__ T& Spare(int row) { return At(row, kTileSize); }

  __forceinline__ void ReadColumn(int column, T (&values)[kTileSize]) {
#pragma unroll
    for (int i = 0; i < kTileSize; ++i) values[i] = At(i, column);
  }

  // Starts a load that AwaitCopies() ends. In this lane's column, or if kTransposed its row, the
  // elements from `begin` to before `end` come from `address(i)`, and the others are zero.
  template <bool kTransposed = false, typename Address>
  __forceinline__ void Load(int begin, int end, Address address) {
    __syncwarp();
#pragma unroll 8
    for (int i = 0; i < kTileSize; ++i) {
      CopyAsync(kTransposed ? &At(Lane(), i) : &At(i, Lane()), address(i), i >= begin && i < end);
    }
  }

  // Subtracts the product of `left` and `right`, whose lines have `depth` elements. Meanwhile
  // the tile is in registers, and its memory holds two chunks of each operand: one in use, and one
  // on its way.
  template <typename Left, typename Right>
  __forceinline__ void SubtractProduct(const Left& left, const Right& right, int depth) {
    if (depth == 0) return;
    Sums<T> sums;
    sums.ForEachPart(*this, [](const Pack<T>* pack, T* values) { Unpack<kWidth>(pack, values); });
    __syncwarp();
    const int start = -(-depth & (kChunk - 1));
    Stage(left, start, 0, -start);
    Stage(right, start, kChunk, -start);
#pragma unroll 1
    for (int k = start, current = 0; k < depth; k += kChunk, current ^= 2 * kChunk) {
      AwaitCopies();
      if (k + kChunk < depth) {
        Stage(left, k + kChunk, 2 * kChunk - current);
        Stage(right, k + kChunk, 3 * kChunk - current);
      }
      sums.Subtract(*this, current, current + kChunk);
    }
    __syncwarp();
    sums.ForEachPart(*this, [](Pack<T>* pack, const T* values) { Repack<kWidth>(values, pack); });
    __syncwarp();
  }

  // The first `order` elements of L^-1 x, for the tile's lower triangle L. Element i is divided by
  // the diagonal in divide(i, value).
  template <typename Divide>
  __forceinline__ void SolveLower(int order, T (&x)[kTileSize], Divide divide) {
#pragma unroll
    for (int p = 0; p < kTileSize / kWidth; ++p) {
      if (p * kWidth % 8 == 0 && p * kWidth >= order) return;
#pragma unroll
      for (int i = p * kWidth; i < kTileSize; ++i) {
        const Pack<T> pack = Row(i)[p];
#pragma unroll
        for (int w = 0; w < kWidth; ++w) {
          const int j = p * kWidth + w;
          if (j < i) x[i] = fma(-pack.at[w], x[j], x[i]);
          if (j == i) x[i] = divide(i, x[i]);
        }
      }
    }
  }

 private:
  static constexpr int kWidth = Pack<T>::kWidth;

  // Starts to copy element k + i of every line to row `row` + i, for each i below kChunk. The first
  // `zeros` of those rows are zero.
  __forceinline__ void Stage(const Operand<T, false>& operand, int k, int row, int zeros = 0) {
    const T* source = operand.first + (k * operand.pitch + min(Lane(), operand.lines - 1));
#pragma unroll
    for (int i = 0; i < kChunk; ++i, source += operand.pitch) {
      CopyAsync(&At(row + i, Lane()), source, i >= zeros);
    }
  }

  __forceinline__ void Stage(const Operand<T, true>& operand, int k, int row, int zeros = 0) {
    constexpr int kLines = kWarpSize / kChunk;
    const int i = Member<kChunk>();
    const int line = Lane() / kChunk;
    const T* source = operand.first + (line * operand.pitch + k + i);
#pragma unroll
    for (int skip = 0; skip < kTileSize; skip += kLines, source += kLines * operand.pitch) {
      CopyAsync(&At(row + i, line + skip), source, i >= zeros);
    }
  }

  // An odd number of packs in a row keeps the lanes' own rows free of bank conflicts.
  Pack<T> packs_[kTileSize][kTileSize / kWidth + 1];
};

static_assert(sizeof(Tile<float>) == TileBytes(4) && sizeof(Tile<double>) == TileBytes(8));

}  // namespace linalgd::core::batched
