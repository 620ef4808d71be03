// QR of square and tall matrices that fit in registers, but whose steps are too long to unroll. A
// group of threads owns a matrix and deals its columns out in turn. Each step moves the columns up
// by the row of R that it has finished, so that the next one finds its row in the same registers.
// Bound by arithmetic, and by the chain from one reflector to the next.
#pragma once

#include "core/cuda/batched/factor/reflector.cuh"
#include "core/cuda/batched/tray.cuh"

namespace linalgd::core::batched {

// Takes a contiguous batch aligned to 16 bytes, which may be the output. Writes column-major
// factors. A block is one warp, and kGroup is at least 8.
template <typename T, int kRows, int kColumns, int kGroup>
class RolledQr {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Shared shared;
    const Portion<kGroup, 1> portion(args.count);
    shared.input.Load(portion, args.a);
    AwaitCopies();

    Column columns[kSlots];
    Verdict verdict;
#pragma unroll
    for (int c = 0; c < kSlots; ++c) {
      const int index = min(Index(c), kColumns - 1);
      columns[c].template Load<kRows>(
          [&](int i) { return shared.input.At(portion.group, i, index); }, verdict);
    }
    RunStages<0>(shared, portion.group, columns, verdict);

#pragma unroll
    for (int c = 0; c < kSlots; ++c) {
      if (Index(c) >= kColumns || !portion.has_matrix()) continue;
      const Column& column = columns[c];
      verdict.FailIf(IsDependent(column.reflector.beta, column.norm, column.unit, args.tolerance),
                     Index(c));
      static_cast<T*>(args.tau)[portion.matrix() * kColumns + Index(c)] = column.reflector.tau();
    }
    verdict.Share<kGroup>();
    shared.output.Store(portion, args.packed);
    if (portion.has_matrix() && Member<kGroup>() == 0) args.info[portion.matrix()] = verdict.info();
  }

 private:
  static constexpr int kSlots = DivideUp(kColumns, kGroup);
  static constexpr int kInputWidth = WidestPack<T>(kColumns);
  static constexpr int kWidth = Pack<T>::kWidth;
  static constexpr int kHeight = DivideUp(kRows, kWidth) * kWidth;
  // This many steps share their code, and with it the height of the first of them.
  static constexpr int kStage = 8;

  using Column = ScaledColumn<T, kHeight>;

  struct Shared {
    union {
      Tray<T, kRows, kColumns, kGroup, kInputWidth, kRows, DivideUp(kGroup, kInputWidth)> input;
      Tray<T, kColumns, kRows, kGroup, WidestPack<T>(kRows)> output;
    };
    // The step's column. Steps take turns, so that one barrier each is enough.
    Pack<T> lines[2][kWarpSize / kGroup][kHeight / kWidth | 1];
  };

  static __forceinline__ int Index(int slot) { return slot * kGroup + Member<kGroup>(); }

  template <int kFirst>
  static __forceinline__ void RunStages(Shared& shared, int matrix, Column (&columns)[kSlots],
                                        Verdict& verdict) {
#pragma unroll 1
    for (int k = kFirst; k < min(kFirst + kStage, kColumns); ++k) {
      Reflect<kFirst / kGroup, kHeight - kFirst>(shared, matrix, k, columns, verdict);
    }
    if constexpr (kFirst + kStage < kColumns) {
      RunStages<kFirst + kStage>(shared, matrix, columns, verdict);
    }
  }

  // Column k is in slot kSlot, and has zeros at least from element kLeft on.
  template <int kSlot, int kLeft>
  static __forceinline__ void Reflect(Shared& shared, int matrix, int k, Column (&columns)[kSlots],
                                      Verdict& verdict) {
    Pack<T>* line = shared.lines[k % 2][matrix];
    if (Index(kSlot) == k) Repack<kLeft>(columns[kSlot].a, line);
    __syncwarp();
    T x[kLeft];
    Unpack<kLeft>(line, x);
    T dots[kSlots];
#pragma unroll
    for (int c = kSlot; c < kSlots; ++c) {
      T halves[2] = {};
#pragma unroll
      for (int i = 1; i < kLeft; ++i) halves[i % 2] = fma(x[i], columns[c].a[i], halves[i % 2]);
      dots[c] = halves[0] + halves[1];
    }
    const Reflector<T> reflector(x[0], Broadcast<kGroup>(dots[kSlot], k));
    const T gain = reflector.gain();
    if (Index(kSlot) == k) columns[kSlot].reflector = reflector;
#pragma unroll
    for (int c = kSlot; c < kSlots; ++c) {
      T(&a)[kHeight] = columns[c].a;
      const T weight = gain * fma(reflector.lead, a[0], dots[c]);
      const bool diagonal = c == kSlot && Index(c) == k;
      const T r = (diagonal ? reflector.beta : fma(weight, reflector.lead, a[0])) * columns[c].unit;
      if ((c > kSlot || Index(c) >= k) && Index(c) < kColumns) {
        shared.output.At(matrix, Index(c), k) = r;
        verdict.RequireFinite(r);
      }
#pragma unroll
      for (int i = 1; i < kLeft; ++i) a[i - 1] = fma(weight, x[i], a[i]);
      a[kLeft - 1] = 0;
    }
    const T scale = gain * reflector.beta;
#pragma unroll
    for (int q = 0; q < DivideUp(kLeft - 1, kGroup); ++q) {
      const int i = 1 + Index(q);
      if (k + i < kRows) shared.output.At(matrix, k, k + i) = reinterpret_cast<T*>(line)[i] * scale;
    }
  }
};

}  // namespace linalgd::core::batched
