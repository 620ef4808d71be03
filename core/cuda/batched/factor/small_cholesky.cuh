// Cholesky of matrices that fit in registers. A group of threads owns a matrix and deals its rows
// out in turn, so that every thread has long and short ones; a group of one has the whole matrix.
// Bound by memory.
#pragma once

#include "core/cuda/batched/factor/complex.cuh"
#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tray.cuh"

namespace linalgd::core::batched {

// Takes a contiguous batch aligned to 16 bytes, which may be the output. Writes row-major factors.
template <typename T, int kN, int kGroup, int kWarps>
class SmallCholesky {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Tray<T, kN, kN, kGroup, kWidth> trays[kWarps];
    const Portion<kGroup, kWarps> portion(args.count);
    if (portion.size <= 0) return;
    auto& tray = trays[portion.warp];
    tray.template Load<true>(portion, args.a);
    AwaitCopies();

    T a[kSlots][kN];
    Verdict verdict;
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      const int row = min(r * kGroup + Member<kGroup>(), kN - 1);
      Unpack<kN>(tray.Row(portion.group, row), a[r]);
#pragma unroll
      for (int j = 0; j < Reach(r); ++j) {
        if (j > row) a[r][j] = 0;
        if (j == row) a[r][j] = RealPart(a[r][j]);
        verdict.RequireFinite(a[r][j]);
      }
    }
#pragma unroll
    for (int k = 0; k < kN; ++k) Eliminate(k, a, verdict);
    verdict.Share<kGroup>();

    __syncwarp();
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      const int row = r * kGroup + Member<kGroup>();
      if (row >= kN) continue;
#pragma unroll
      for (int j = 0; j < Reach(r); j += kWidth) {
        Repack<kWidth>(a[r] + j, tray.Row(portion.group, row) + j / kWidth);
      }
    }
    tray.template Store<true>(portion, args.packed);
    if (portion.has_matrix() && Member<kGroup>() == 0) args.info[portion.matrix()] = verdict.info();
  }

 private:
  static constexpr int kSlots = DivideUp(kN, kGroup);
  static constexpr int kWidth = WidestPack<T>(kN);

  // The length of the longest row that the group keeps in slot `r`.
  static constexpr int Reach(int r) { return (r + 1) * kGroup < kN ? (r + 1) * kGroup : kN; }

  // Also computes some elements above the diagonal, none of which reaches L.
  static __forceinline__ void Eliminate(int k, T (&a)[kSlots][kN], Verdict& verdict) {
    const Root<T> root(Broadcast<kGroup>(a[k / kGroup][k], k % kGroup), k, verdict);
#pragma unroll
    for (int r = k / kGroup; r < kSlots; ++r) {
      a[r][k] = root.Scale(a[r][k], r * kGroup + Member<kGroup>() == k);
    }
#pragma unroll
    for (int j = k + 1; j < kN; ++j) {
      const T mirrored = Conjugate(Broadcast<kGroup>(a[j / kGroup][k], j % kGroup));
#pragma unroll
      for (int r = j / kGroup; r < kSlots; ++r) a[r][j] = fma(-a[r][k], mirrored, a[r][j]);
    }
  }
};

}  // namespace linalgd::core::batched
