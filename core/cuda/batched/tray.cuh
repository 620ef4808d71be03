// Brings whole small matrices to the warp that works on them, and takes them back.
#pragma once

#include "core/cuda/batched/warp.cuh"

namespace linalgd::core::batched {

// The part of a batch that falls to this warp: one matrix for each of its groups.
template <int kGroup, int kWarps>
struct Portion {
  static constexpr int kCapacity = kWarpSize / kGroup;

  __forceinline__ explicit Portion(long long count)
      : warp(kWarps == 1 ? 0 : Warp()),
        group(Lane() / kGroup),
        first((static_cast<long long>(blockIdx.x) * kWarps + warp) * kCapacity),
        size(min(count - first, static_cast<long long>(kCapacity))) {}

  // A group past the end of the batch computes along with the others, and stores nothing.
  __forceinline__ bool has_matrix() const { return group < size; }
  __forceinline__ long long matrix() const { return first + group; }

  // Stores kEach values per matrix, which the warp has gathered in shared memory.
  template <int kEach, typename T>
  __forceinline__ void Store(const T* gathered, T* batch) const {
#pragma unroll
    for (int i = 0; i < DivideUp(kCapacity * kEach, kWarpSize); ++i) {
      const int index = i * kWarpSize + Lane();
      if (index < size * kEach) batch[first * kEach + index] = gathered[index];
    }
  }

  int warp;
  int group;
  long long first;
  int size;  // 0 or less past the end of the batch.
};

// The most elements that move together if rows of `columns` are to hold whole packs.
template <typename T>
constexpr int WidestPack(int columns) {
  int width = Pack<T>::kWidth;
  while (columns % width != 0) width /= 2;
  return width;
}

// A warp's matrices in shared memory, between coalesced accesses to a contiguous batch and the
// threads' accesses to their own rows or columns.
//
// Padding keeps the latter free of bank conflicts: each run of kRun rows takes an odd number of
// packs, and each matrix an odd multiple of kSpread packs.
template <typename T, int kRows, int kColumns, int kGroup, int kWidth, int kRun = 1,
          int kSpread = kGroup>
class Tray {
 public:
  using Packed = Pack<T, kWidth>;

  __forceinline__ Packed* Row(int matrix, int row) {
    return packs_ + matrix * kMatrixPitch + row * kRowPacks + row / kRun * kRunPadding;
  }
  __forceinline__ T& At(int matrix, int row, int column) {
    return reinterpret_cast<T*>(Row(matrix, row))[column];
  }

  // Starts the load; AwaitCopies() ends it. kLower leaves out some of what is above the diagonal.
  template <bool kLower = false, typename Part>
  __forceinline__ void Load(const Part& portion, const void* batch) {
    const Packed* source = static_cast<const Packed*>(batch) + portion.first * kMatrixPacks;
    ForEachPack<kLower>(portion.size,
                        [&](int index, Packed* pack) { CopyAsync(pack, source + index); });
  }

  template <bool kLower = false, typename Part>
  __forceinline__ void Store(const Part& portion, void* batch) {
    Packed* destination = static_cast<Packed*>(batch) + portion.first * kMatrixPacks;
    __syncwarp();
    ForEachPack<kLower>(portion.size, [&](int index, Packed* pack) { destination[index] = *pack; });
  }

 private:
  static constexpr int kMatrices = kWarpSize / kGroup;
  static constexpr int kRowPacks = kColumns / kWidth;
  static constexpr int kMatrixPacks = kRows * kRowPacks;
  static constexpr int kRunPadding = 1 - kRun * kRowPacks % 2;
  static constexpr int kPaddedPacks = kMatrixPacks + (kRows - 1) / kRun * kRunPadding;
  static constexpr int kMatrixPitch = (DivideUp(kPaddedPacks, kSpread) | 1) * kSpread;
  // Memory moves in pieces of 64 bytes, so only whole ones are worth leaving out.
  static constexpr int kPiece = 64 / sizeof(T);

  // Calls visit(index in the batch, place here) for this lane's share of the first `matrices`.
  template <bool kLower, typename Visit>
  __forceinline__ void ForEachPack(int matrices, Visit visit) {
    const auto visit_pack = [&](unsigned matrix, unsigned within) {
      const unsigned row = within / kRowPacks;
      const bool above = within % kRowPacks * kWidth / kPiece > row / kPiece;
      if (matrix >= matrices || (kLower && kColumns % kPiece == 0 && above)) return;
      visit(matrix * kMatrixPacks + within,
            packs_ + matrix * kMatrixPitch + within + row / kRun * kRunPadding);
    };
    if constexpr (kMatrixPacks > kWarpSize * 3 / 2) {
      // A few lanes idle, but one division serves every matrix.
#pragma unroll
      for (int i = 0; i < DivideUp(kMatrixPacks, kWarpSize); ++i) {
        const unsigned within = i * kWarpSize + Lane();
#pragma unroll
        for (int matrix = 0; matrix < kMatrices; ++matrix) {
          if (within < kMatrixPacks) visit_pack(matrix, within);
        }
      }
    } else {
#pragma unroll
      for (int i = 0; i < DivideUp(kMatrices * kMatrixPacks, kWarpSize); ++i) {
        const unsigned index = i * kWarpSize + Lane();
        visit_pack(index / kMatrixPacks, index % kMatrixPacks);
      }
    }
  }

  Packed packs_[kMatrices * kMatrixPitch];
};

}  // namespace linalgd::core::batched
