// A whole LU or Cholesky solve with small matrices and one right-hand side. A warp keeps its
// factors in shared memory, a group of threads owns a matrix, and each thread keeps some of the
// unknowns in registers. Bound by reading the factors, once.
#pragma once

#include "core/cuda/batched/solve/system.cuh"
#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tray.cuh"

namespace linalgd::core::batched {

template <typename T, System kSystem, bool kColumnMajor, int kN, int kGroup, int kWarps>
class SmallSolve {
 public:
  using Args = SolveArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Factors trays[kWarps];
    const Portion<kGroup, kWarps> portion(args.count);
    if (portion.size <= 0) return;
    Factors& tray = trays[portion.warp];
    tray.template Load<kSystem == System::kCholesky && !kColumnMajor>(portion, args.packed);
    UnknownRow<T, kSystem, 1> rows[kSlots];
    T x[kSlots][1];
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      const int row = r * kGroup + Member<kGroup>();
      rows[r] = {args, portion.matrix(), row, portion.has_matrix() && row < kN};
      rows[r].Load(args, 0, x[r]);
    }
    AwaitCopies();
    Solve<Sweep<kSystem, kColumnMajor, true>>(tray, portion.group, x);
    Solve<Sweep<kSystem, kColumnMajor, false>>(tray, portion.group, x);
#pragma unroll
    for (int r = 0; r < kSlots; ++r) rows[r].Store(args, 0, x[r]);
  }

 private:
  static constexpr int kSlots = DivideUp(kN, kGroup);
  // Packs of one element, so that rows and columns are both free of bank conflicts.
  using Factors = Tray<T, kN, kN, kGroup, 1>;

  template <typename Triangle>
  static __forceinline__ void Solve(Factors& tray, int matrix, T (&x)[kSlots][1]) {
    const auto row = [](int r) { return min(r * kGroup + Member<kGroup>(), kN - 1); };
    Substitute<kGroup, kN, Triangle::kLower, Triangle::kUnit>(
        x,
        [&](int r, int k) {
          return Triangle::kMirrored ? tray.At(matrix, k, row(r)) : tray.At(matrix, row(r), k);
        },
        [&](int r) { return tray.At(matrix, row(r), row(r)); });
  }
};

}  // namespace linalgd::core::batched
