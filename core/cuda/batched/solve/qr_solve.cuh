// A whole least-squares solve with column-major QR factors. A group of threads owns a matrix and
// deals the rows of the right-hand sides out in turn. The factors stream through a column at a
// time, each fetched while the one before it is used: the reflectors forward, then R backward.
// The grid's y shares out the right-hand sides. Bound by the latency of those fetches.
#pragma once

#include "core/cuda/batched/tray.cuh"

namespace linalgd::core::batched {

// For at most kSlots * kGroup rows.
template <typename T, int kRhs, int kSlots, int kGroup, int kWarps>
class QrSolve {
 public:
  using Args = SolveArgs;

  static __forceinline__ void Run(const Args& args) {
    const Portion<kGroup, kWarps> portion(args.count);
    if (portion.size <= 0) return;
    const long long matrix = min(portion.matrix(), args.count - 1);
    const T* qr = static_cast<const T*>(args.packed) + matrix * args.equations * args.n;
    const T* tau = static_cast<const T*>(args.tau) + matrix * args.n;
    const T* b = static_cast<const T*>(args.b) + matrix * args.equations * args.rhs;
    T* solution = static_cast<T*>(args.x) + matrix * args.n * args.rhs;

    for (long long side = blockIdx.y * kRhs; side < args.rhs; side += gridDim.y * kRhs) {
      T x[kSlots][kRhs];
      ForEachElement([&](int r, int c) {
        const bool exists = Row(r) < args.equations && side + c < args.rhs;
        x[r][c] = exists ? b[Row(r) * args.rhs + side + c] : T(0);
      });
      Reflect(args, qr, tau, x);
      SubstituteBack(args, qr, x);
      ForEachElement([&](int r, int c) {
        const bool exists = portion.has_matrix() && Row(r) < args.n && side + c < args.rhs;
        if (exists) solution[Row(r) * args.rhs + side + c] = x[r][c];
      });
    }
  }

 private:
  // This thread's part of a column of the factors, and the number that goes with the column.
  struct Column {
    T at[kSlots];
    T scalar;
  };

  static __forceinline__ int Row(int slot) { return slot * kGroup + Member<kGroup>(); }

  template <typename Visit>
  static __forceinline__ void ForEachElement(Visit visit) {
#pragma unroll
    for (int i = 0; i < kSlots * kRhs; ++i) visit(i / kRhs, i % kRhs);
  }

  static __forceinline__ void Reflect(const Args& args, const T* qr, const T* tau,
                                      T (&x)[kSlots][kRhs]) {
    const auto fetch = [&](int k) {
      Column v{{}, tau[k]};
#pragma unroll
      for (int r = 0; r < kSlots; ++r) {
        const bool stored = Row(r) > k && Row(r) < args.equations;
        v.at[r] = stored ? qr[k * args.equations + Row(r)] : T(Row(r) == k);
      }
      return v;
    };
    Column next = fetch(0);
#pragma unroll 1
    for (int k = 0; k < args.n; ++k) {
      const Column v = next;
      if (k + 1 < args.n) next = fetch(k + 1);
      T weights[kRhs] = {};
      ForEachElement([&](int r, int c) { weights[c] = fma(v.at[r], x[r][c], weights[c]); });
#pragma unroll
      for (int c = 0; c < kRhs; ++c) {
        weights[c] = v.scalar * Butterfly<1, kGroup>(weights[c], [](T a, T b) { return a + b; });
      }
      ForEachElement([&](int r, int c) { x[r][c] = fma(-weights[c], v.at[r], x[r][c]); });
    }
  }

  static __forceinline__ void SubstituteBack(const Args& args, const T* qr, T (&x)[kSlots][kRhs]) {
    const auto fetch = [&](int k) {
      const T* column = qr + k * args.equations;
      Column upper{{}, column[k]};
#pragma unroll
      for (int r = 0; r < kSlots; ++r) upper.at[r] = Row(r) < k ? column[Row(r)] : T(0);
      return upper;
    };
    Column next = fetch(args.n - 1);
#pragma unroll 1
    for (int k = args.n - 1; k >= 0; --k) {
      const Column upper = next;
      if (k > 0) next = fetch(k - 1);
      T solved[kRhs] = {};
      ForEachElement([&](int r, int c) { solved[c] = Row(r) == k ? x[r][c] : solved[c]; });
#pragma unroll
      for (int c = 0; c < kRhs; ++c) {
        solved[c] = Broadcast<kGroup>(solved[c], k % kGroup) / upper.scalar;
      }
      ForEachElement([&](int r, int c) {
        x[r][c] = Row(r) == k ? solved[c] : fma(-upper.at[r], solved[c], x[r][c]);
      });
    }
  }
};

}  // namespace linalgd::core::batched
