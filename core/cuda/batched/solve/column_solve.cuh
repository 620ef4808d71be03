// A whole LU or Cholesky solve with small matrices and several right-hand sides. A warp keeps its
// factors in shared memory, a group of threads owns a matrix, and each thread solves for one column
// in its registers. The grid's y shares out the right-hand sides. Bound by memory.
#pragma once

#include "core/cuda/batched/solve/system.cuh"
#include "core/cuda/batched/tray.cuh"

namespace linalgd::core::batched {

template <typename T, System kSystem, bool kColumnMajor, int kN, int kGroup, int kWarps>
class ColumnSolve {
 public:
  using Args = SolveArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Factors trays[kWarps];
    const Portion<kGroup, kWarps> portion(args.count);
    if (portion.size <= 0) return;
    Factors& tray = trays[portion.warp];
    tray.template Load<kSystem == System::kCholesky && !kColumnMajor>(portion, args.packed);
    const long long first_row = min(portion.matrix(), args.count - 1) * kN;
    const auto row = [&](int i, System permuted) {
      return first_row + (kSystem == permuted ? args.permutation[first_row + i] : i);
    };
    for (long long first = blockIdx.y * kGroup; first < args.rhs; first += gridDim.y * kGroup) {
      const long long column = min(first + Member<kGroup>(), args.rhs - 1);
      T x[kN];
#pragma unroll
      for (int i = 0; i < kN; ++i) {
        x[i] = static_cast<const T*>(args.b)[row(i, System::kLu) * args.rhs + column];
      }
      AwaitCopies();
      Solve<Sweep<kSystem, kColumnMajor, true>>(tray, portion.group, x);
      // Stops the compiler from keeping all of a Cholesky factor in registers for the way back.
      __syncwarp();
      Solve<Sweep<kSystem, kColumnMajor, false>>(tray, portion.group, x);
      if (!portion.has_matrix() || first + Member<kGroup>() != column) continue;
#pragma unroll
      for (int i = 0; i < kN; ++i) {
        static_cast<T*>(args.x)[row(i, System::kLuTransposed) * args.rhs + column] = x[i];
      }
    }
  }

 private:
  static constexpr int kWidth = WidestPack<T>(kN);
  using Factors = Tray<T, kN, kN, kGroup, kWidth, kN, 1>;

  // Goes along the stored rows, which are the triangle's columns if it is mirrored.
  template <typename Triangle>
  static __forceinline__ void Solve(Factors& tray, int matrix, T (&x)[kN]) {
#pragma unroll
    for (int step = 0; step < kN; ++step) {
      const int k = Triangle::kLower ? step : kN - 1 - step;
      T line[kN];
      Unpack<kN>(tray.Row(matrix, k), line);
      if (Triangle::kMirrored && !Triangle::kUnit) x[k] /= line[k];
#pragma unroll
      for (int other = 0; other < kN; ++other) {
        const int j = Triangle::kLower ? other : kN - 1 - other;
        if (Triangle::kMirrored && other > step) x[j] = fma(-line[j], x[k], x[j]);
        if (!Triangle::kMirrored && other < step) x[k] = fma(-line[j], x[j], x[k]);
      }
      if (!Triangle::kMirrored && !Triangle::kUnit) x[k] /= line[k];
    }
  }
};

}  // namespace linalgd::core::batched
