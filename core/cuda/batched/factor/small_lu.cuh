// LU of matrices that fit in registers. A group of threads owns a matrix, and each thread some
// neighbouring rows; a group of one has the whole matrix. Rows never move: a thread notes where
// each ends up, and stores it there once.
// Bound by memory up to about n = 16, and above that by the instructions of the steps.
#pragma once

#include "core/cuda/batched/factor/complex.cuh"
#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tray.cuh"

namespace linalgd::core::batched {

// Takes a contiguous batch aligned to 16 bytes, which may be the output. Writes row-major factors.
// The pivot row spreads by shuffles, or if kThroughShared, in whole packs through shared memory.
template <typename T, int kN, bool kThroughShared, int kGroup, int kWarps>
class SmallLu {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Tray<T, kN, kN, kGroup, WidestPack<T>(kN), kSlots> trays[kWarps];
    __shared__ int permutations[kWarps][kWarpSize / kGroup * kN];
    const Portion<kGroup, kWarps> portion(args.count);
    if (portion.size <= 0) return;
    auto& tray = trays[portion.warp];
    tray.Load(portion, args.a);
    AwaitCopies();

    const int first_row = Member<kGroup>() * kSlots;
    T a[kSlots][kN];
    int positions[kSlots];
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      Unpack<kN>(tray.Row(portion.group, min(first_row + r, kN - 1)), a[r]);
      positions[r] = first_row + r < kN ? kCandidate : kN;
    }
#pragma unroll
    for (int k = 0; k < kN; ++k) Eliminate(k, a, positions);

    Verdict verdict;
    __syncwarp();
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      if (first_row + r >= kN) continue;
      Repack<kN>(a[r], tray.Row(portion.group, positions[r]));
      JudgePivot(tray.At(portion.group, positions[r], positions[r]), positions[r], verdict);
      permutations[portion.warp][portion.group * kN + positions[r]] = first_row + r;
    }
    verdict.Share<kGroup>();
    tray.Store(portion, args.packed);
    portion.template Store<kN>(permutations[portion.warp], args.permutation);
    if (portion.has_matrix() && Member<kGroup>() == 0) args.info[portion.matrix()] = verdict.info();
  }

 private:
  static constexpr int kSlots = DivideUp(kN, kGroup);
  // The position of a row that has not been a pivot yet.
  static constexpr int kCandidate = -1;

  static __forceinline__ void Eliminate(int k, T (&a)[kSlots][kN], int (&positions)[kSlots]) {
    typename Limits<T>::Key best = 0;
    int slot = 0;
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      const auto key = positions[r] == kCandidate ? PivotKey(a[r][k]) : 0;
      if (key > best) {
        best = key;
        slot = r;
      }
    }
    const int owner = FindPivot<kGroup>(best);
    const auto pivot_row = [&](int column) {
      T value = a[0][column];
#pragma unroll
      for (int r = 1; r < kSlots; ++r) {
        const T other = a[r][column];
        value = slot == r ? other : value;
      }
      return Broadcast<kGroup>(value, owner);
    };

    const Pack<T>* line = nullptr;
    if constexpr (kThroughShared) line = PostRow(k, a, Member<kGroup>() == owner ? slot : -1);
    const Divisor<T> pivot(pivot_row(k));
    T multipliers[kSlots];
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      if (Member<kGroup>() == owner && slot == r) positions[r] = k;
      const bool below = positions[r] == kCandidate;
      multipliers[r] = below ? pivot.Scale(a[r][k]) : T(0);
      if (below) a[r][k] = multipliers[r];
    }
    T upper[kN];
    if constexpr (kThroughShared) {
      __syncwarp();
      Unpack<kN>(line, upper);
    }
#pragma unroll
    for (int j = k + 1; j < kN; ++j) {
      if constexpr (!kThroughShared) upper[j] = pivot_row(j);
#pragma unroll
      for (int r = 0; r < kSlots; ++r) a[r][j] = fma(-multipliers[r], upper[j], a[r][j]);
    }
  }

  // Stores the part right of column k of one member's row for its group. The others pass no `slot`.
  static __forceinline__ const Pack<T>* PostRow(int k, const T (&a)[kSlots][kN], int slot) {
    constexpr int kWidth = Pack<T>::kWidth;
    static_assert(kN % kWidth == 0);
    // Steps take turns, so that one barrier each is enough.
    __shared__ Pack<T> lines[2][kWarps * kWarpSize / kGroup][kN / kWidth | 1];
    Pack<T>* line = lines[k % 2][threadIdx.x / kGroup];
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      if (slot != r) continue;
#pragma unroll
      for (int p = (k + 1) / kWidth; p < kN / kWidth; ++p) {
        Repack<kWidth>(a[r] + p * kWidth, line + p);
      }
    }
    return line;
  }
};

}  // namespace linalgd::core::batched
