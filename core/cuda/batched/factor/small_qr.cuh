// QR of square and tall matrices that fit in registers. A group of threads owns a matrix and deals
// its columns out in turn, so no dot product crosses threads; a group of one has the whole matrix.
// Bound by memory up to about n = 12, and above that by arithmetic.
#pragma once

#include "core/cuda/batched/factor/reflector.cuh"
#include "core/cuda/batched/tray.cuh"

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
      columns[c].template Load<kRows>([&](int i) { return tray.input.At(portion.group, i, index); },
                                      verdict);
    }
#pragma unroll
    for (int k = 0; k < kColumns; ++k) Reflect(k, columns);

    __syncwarp();
#pragma unroll
    for (int c = 0; c < kSlots; ++c) {
      const int index = c * kGroup + Member<kGroup>();
      if (index >= kColumns) continue;
      Column& column = columns[c];
      const T scale = column.reflector.scale();
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        column.a[i] *= i <= index ? column.unit : scale;
        verdict.RequireFinite(column.a[i]);
      }
      Repack<kRows>(column.a, tray.output.Row(portion.group, index));
      verdict.FailIf(IsDependent(column.reflector.beta, column.norm, column.unit, args.tolerance),
                     index);
      taus[portion.warp][portion.group * kColumns + index] = column.reflector.tau();
    }
    verdict.Share<kGroup>();
    tray.output.Store(portion, args.packed);
    portion.template Store<kColumns>(taus[portion.warp], static_cast<T*>(args.tau));
    if (portion.has_matrix() && Member<kGroup>() == 0) args.info[portion.matrix()] = verdict.info();
  }

 private:
  static constexpr int kSlots = DivideUp(kColumns, kGroup);
  static constexpr int kWidth = WidestPack<T>(kColumns);

  // What is below the diagonal gets its reflector's scale when it is stored.
  using Column = ScaledColumn<T, kRows>;

  static __forceinline__ void Reflect(int k, Column (&columns)[kSlots]) {
    const int slot = k / kGroup;
    const int owner = k % kGroup;
    T x[kRows];
#pragma unroll
    for (int i = k; i < kRows; ++i) x[i] = Broadcast<kGroup>(columns[slot].a[i], owner);
    T dots[kSlots];
#pragma unroll
    for (int c = slot; c < kSlots; ++c) {
      T halves[2] = {};
#pragma unroll
      for (int i = k + 1; i < kRows; ++i) {
        T& sum = halves[kRows - k > 8 ? i % 2 : 0];
        sum = fma(x[i], columns[c].a[i], sum);
      }
      dots[c] = kRows - k > 8 ? halves[0] + halves[1] : halves[0];
    }
    const Reflector<T> reflector(x[k], Broadcast<kGroup>(dots[slot], owner));
    const T gain = reflector.gain();
    x[k] = reflector.lead;
#pragma unroll
    for (int c = slot; c < kSlots; ++c) {
      const bool later = c > slot || Member<kGroup>() > owner;
      const T weight = later ? -gain * fma(x[k], columns[c].a[k], dots[c]) : T(0);
      SubtractMultiple(weight, x, columns[c].a, k);
    }
    if (Member<kGroup>() == owner) {
      columns[slot].a[k] = reflector.beta;
      columns[slot].reflector = reflector;
    }
  }
};

}  // namespace linalgd::core::batched
