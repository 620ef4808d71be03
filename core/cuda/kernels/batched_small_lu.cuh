// LU of matrices that fit in registers. A group of threads owns a matrix, and each thread some
// neighbouring rows; a group of one has the whole matrix. Rows never move: a thread notes where
// each ends up, and stores it there once.
// Bound by memory up to about n = 16, and above that by the shuffles that spread the pivot row.
#pragma once

#include "core/cuda/kernels/batched_steps.cuh"
#include "core/cuda/kernels/batched_tray.cuh"

namespace linalgd::core::batched {

// Takes a contiguous batch aligned to 16 bytes, which may be the output. Writes row-major factors.
template <typename T, int kN, int kGroup, int kWarps>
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
    Verdict verdict;
#pragma unroll
    for (int k = 0; k < kN; ++k) Eliminate(k, a, positions, verdict);

    __syncwarp();
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      if (first_row + r >= kN) continue;
      Repack<kN>(a[r], tray.Row(portion.group, positions[r]));
      permutations[portion.warp][portion.group * kN + positions[r]] = first_row + r;
    }
    tray.Store(portion, args.packed);
    portion.template Store<kN>(permutations[portion.warp], args.permutation);
    if (portion.has_matrix() && Member<kGroup>() == 0) args.info[portion.matrix()] = verdict.info();
  }

 private:
  static constexpr int kSlots = DivideUp(kN, kGroup);
  // The position of a row that has not been a pivot yet.
  static constexpr int kCandidate = -1;

  static __forceinline__ void Eliminate(int k, T (&a)[kSlots][kN], int (&positions)[kSlots],
                                        Verdict& verdict) {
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

    const Divisor<T> pivot = AcceptPivot(pivot_row(k), k, verdict);
    T multipliers[kSlots];
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      if (Member<kGroup>() == owner && slot == r) positions[r] = k;
      const bool below = positions[r] == kCandidate;
      multipliers[r] = below ? pivot.Scale(a[r][k]) : T(0);
      if (below) a[r][k] = multipliers[r];
    }
#pragma unroll
    for (int j = k + 1; j < kN; ++j) {
      const T upper = pivot_row(j);
#pragma unroll
      for (int r = 0; r < kSlots; ++r) a[r][j] = fma(-multipliers[r], upper, a[r][j]);
    }
  }
};

}  // namespace linalgd::core::batched
