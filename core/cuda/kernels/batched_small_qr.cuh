// QR of square and tall matrices that fit in registers. A group of threads owns a matrix and deals
// its columns out in turn, so no dot product crosses threads; a group of one has the whole matrix.
// Bound by memory up to about n = 12, and above that by arithmetic.
#pragma once

#include "core/cuda/kernels/batched_reflector.cuh"
#include "core/cuda/kernels/batched_tray.cuh"

namespace linalgd::core::batched {

// Takes a contiguous batch aligned to 16 bytes, which may be the output. Writes column-major
// factors.
template <typename T, int kRows, int kColumns, int kGroup, int kWarps>
class SmallQr {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ union {
      Tray<T, kRows, kColumns, kGroup, kWidth, kRows, DivideUp(kGroup, kWidth)> input;
      Tray<T, kColumns, kRows, kGroup, WidestPack<T>(kRows)> output;
    } trays[kWarps];
    __shared__ T taus[kWarps][kWarpSize / kGroup * kColumns];
    const Portion<kGroup, kWarps> portion(args.count);
    if (portion.size <= 0) return;
    auto& tray = trays[portion.warp];
    tray.input.Load(portion, args.a);
    AwaitCopies();

    Column columns[kSlots];
    Verdict verdict;
#pragma unroll
    for (int c = 0; c < kSlots; ++c) {
      const int index = min(c * kGroup + Member<kGroup>(), kColumns - 1);
#pragma unroll
      for (int i = 0; i < kRows; ++i) columns[c].a[i] = tray.input.At(portion.group, i, index);
      columns[c].Normalize();
      verdict.RequireFinite(columns[c].norm);
    }
#pragma unroll
    for (int k = 0; k < kColumns; ++k) Reflect(k, columns);

    __syncwarp();
#pragma unroll
    for (int c = 0; c < kSlots; ++c) {
      const int index = c * kGroup + Member<kGroup>();
      if (index >= kColumns) continue;
      Column& column = columns[c];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        column.a[i] *= i <= index ? column.unit : column.scale;
        verdict.RequireFinite(column.a[i]);
      }
      Repack<kRows>(column.a, tray.output.Row(portion.group, index));
      verdict.FailIf(IsDependent(column.beta, column.norm, column.unit, args.tolerance), index);
      taus[portion.warp][portion.group * kColumns + index] = column.tau;
    }
    verdict.Share<kGroup>();
    tray.output.Store(portion, args.packed);
    portion.template Store<kColumns>(taus[portion.warp], static_cast<T*>(args.tau));
    if (portion.has_matrix() && Member<kGroup>() == 0) args.info[portion.matrix()] = verdict.info();
  }

 private:
  static constexpr int kSlots = DivideUp(kColumns, kGroup);
  static constexpr int kWidth = WidestPack<T>(kColumns);

  struct Column {
    __forceinline__ void Normalize() {
      T largest = 0;
#pragma unroll
      for (int i = 0; i < kRows; ++i) largest = fmax(largest, fabs(a[i]));
      unit = ColumnUnit(largest);
      const T reciprocal = 1 / unit;
      T square = 0;
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        a[i] *= reciprocal;
        square = fma(a[i], a[i], square);
      }
      norm = sqrt(square);
    }

    T a[kRows];
    T unit;
    T norm;
    // The column's own reflector. What is below the diagonal gets its scale when it is stored.
    T beta = 0;
    T tau = 0;
    T scale = 0;
  };

  static __forceinline__ void Reflect(int k, Column (&columns)[kSlots]) {
    const int slot = k / kGroup;
    const int owner = k % kGroup;
    T x[kRows];
#pragma unroll
    for (int i = k; i < kRows; ++i) x[i] = Broadcast<kGroup>(columns[slot].a[i], owner);
    T dots[kSlots] = {};
#pragma unroll
    for (int c = slot; c < kSlots; ++c) {
#pragma unroll
      for (int i = k + 1; i < kRows; ++i) dots[c] = fma(x[i], columns[c].a[i], dots[c]);
    }
    const Reflector<T> reflector(x[k], Broadcast<kGroup>(dots[slot], owner));
#pragma unroll
    for (int c = slot; c < kSlots; ++c) {
      T(&a)[kRows] = columns[c].a;
      const bool later = c > slot || Member<kGroup>() > owner;
      const T weight = later ? reflector.tau * fma(dots[c], reflector.scale, a[k]) : T(0);
      a[k] -= weight;
      const T factor = weight * reflector.scale;
#pragma unroll
      for (int i = k + 1; i < kRows; ++i) a[i] = fma(-factor, x[i], a[i]);
    }
    if (Member<kGroup>() == owner) {
      Column& column = columns[slot];
      column.a[k] = column.beta = reflector.beta;
      column.tau = reflector.tau;
      column.scale = reflector.scale;
    }
  }
};

}  // namespace linalgd::core::batched
