// Left-looking QR of matrices of any shape whose columns fit in a block's registers. A block owns a
// matrix and holds kPanel of its columns at a time, a thread kHeight neighbouring elements of one.
// The panel meets every earlier reflector in turn, and then yields its own.
//
// Reflectors pass through shared memory, where the lanes of a warp also handle its rows side by
// side. No triangular factor T is formed, so no workspace is needed. Bound by reading reflectors
// from shared memory, and by the barrier that each costs.
#pragma once

#include "core/cuda/batched/factor/reflector.cuh"

namespace linalgd::core::batched {

// Takes any strides. Writes column-major factors. kHeight is a multiple of 4.
template <typename T, int kPanel, int kHeight, int kWarps>
class PanelQr {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Shared shared;
    PanelQr(args, shared).Factor();
  }

 private:
  static constexpr int kWidth = Pack<T>::kWidth;
  static constexpr int kSlices = kWarpSize / kPanel;  // Of each column, in one warp.
  static constexpr int kSpan = kSlices * kHeight;     // The rows of one warp.
  static constexpr int kShare = DivideUp(kSpan, kWarpSize);

  struct Shared {
    Pack<T> vector[kWarps][kSlices][kHeight / kWidth | 1];
    T partials[2][kWarps][kPanel];  // Reductions take turns, so that one barrier each is enough.
    T head;
  };

  __forceinline__ PanelQr(const Args& args, Shared& shared)
      : args_(args),
        shared_(shared),
        rows_(args.rows),
        steps_(min(args.rows, args.columns)),
        warp_(RotatedWarp<kWarps>()),
        slice_(shared.vector[warp_][Lane() / kPanel]),
        qr_(static_cast<T*>(args.packed) +
            static_cast<long long>(blockIdx.x) * args.rows * args.columns),
        tau_(static_cast<T*>(args.tau) + static_cast<long long>(blockIdx.x) * steps_) {}

  __forceinline__ void Factor() {
    for (int corner = 0; corner < args_.columns; corner += kPanel) {
      LoadPanel(corner);
      ApplyEarlierReflectors(min(corner, steps_));
      const int end = min(corner + kPanel, args_.columns);
      for (int k = corner; k < end; ++k) {
        const T tau = FinishColumn(k);
        if (k + 1 < end) Reflect(k, tau);
      }
    }
    verdict_.ShareInBlock<kWarps>();
    if (threadIdx.x == 0) args_.info[blockIdx.x] = verdict_.info();
  }

  // Calls visit(q, row, element) for this lane's share of the warp's part of the shared vector.
  template <typename Visit>
  __forceinline__ void ForEachRow(Visit visit) {
#pragma unroll
    for (int q = 0; q < kShare; ++q) {
      const unsigned local = q * kWarpSize + Lane();
      if (kSpan % kWarpSize != 0 && local >= kSpan) continue;
      visit(q, static_cast<int>(warp_ * kSpan + local),
            reinterpret_cast<T*>(shared_.vector[warp_][local / kHeight])[local % kHeight]);
    }
  }

  // Combines `value` over the threads that hold one column. A barrier for the whole block.
  template <typename Combine>
  __forceinline__ T OverColumn(T value, Combine combine) {
    value = Butterfly<kPanel, kWarpSize>(value, combine);
    if constexpr (kWarps == 1) {
      __syncwarp();
    } else {
      turn_ ^= 1;
      if (Lane() < kPanel) shared_.partials[turn_][warp_][Lane()] = value;
      __syncthreads();
      value = shared_.partials[turn_][0][Member<kPanel>()];
#pragma unroll
      for (int w = 1; w < kWarps; ++w) {
        value = combine(value, shared_.partials[turn_][w][Member<kPanel>()]);
      }
    }
    return value;
  }

  static __forceinline__ T Add(T a, T b) { return a + b; }

  __forceinline__ void LoadPanel(int corner) {
    const int column = corner + Member<kPanel>();
    const int first = warp_ * kSpan + Lane() / kPanel * kHeight;
    const int height = column < args_.columns ? rows_ - first : 0;
    const T* source = static_cast<const T*>(args_.a) + blockIdx.x * args_.batch_stride +
                      first * args_.row_stride + column * args_.column_stride;
#pragma unroll
    for (int i = 0; i < kHeight; ++i, source += args_.row_stride)
      a_[i] = i < height ? *source : T(0);
    unit_ = ScaleColumn(a_, [&](T value, auto combine) { return OverColumn(value, combine); });
    norm_ = sqrt(OverColumn(SumOfSquares(a_), Add));
    verdict_.RequireFinite(norm_);
  }

  // Each reflector is fetched while the one before it is applied. A thread reads what it wrote.
  __forceinline__ void ApplyEarlierReflectors(int count) {
    if (count == 0) return;
    T next[kShare];
    T next_tau;
    const auto fetch = [&](int k) {
      ForEachRow([&](int q, int row, T&) {
        next[q] = row > k && row < rows_ ? qr_[k * rows_ + row] : T(row == k);
      });
      next_tau = tau_[k];
    };
    fetch(0);
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      const T tau = next_tau;
      __syncwarp();
      ForEachRow([&](int q, int, T& element) { element = next[q]; });
      if (k + 1 < count) fetch(k + 1);
      Reflect(k, tau);
    }
  }

  // Applies reflector k, which is in the shared vector, to the panel.
  __forceinline__ void Reflect(int k, T tau) {
    const bool reached = k < (warp_ + 1) * kSpan;
    T v[kWidth];
    T sums[2] = {};
    __syncwarp();
    if (reached) {
#pragma unroll
      for (int p = 0; p < kHeight / kWidth; ++p) {
        Unpack<kWidth>(slice_ + p, v);
#pragma unroll
        for (int i = 0; i < kWidth; ++i) sums[i % 2] = fma(v[i], a_[p * kWidth + i], sums[i % 2]);
      }
    }
    const T weight = tau * OverColumn(sums[0] + sums[1], Add);
    if (!reached) return;
#pragma unroll
    for (int p = 0; p < kHeight / kWidth; ++p) {
      Unpack<kWidth>(slice_ + p, v);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) a_[p * kWidth + i] = fma(-weight, v[i], a_[p * kWidth + i]);
    }
  }

  // Stores column k, leaves its reflector in the shared vector, and returns that reflector's tau.
  // A column to the right of the last step has the identity.
  __forceinline__ T FinishColumn(int k) {
    const int owner = k % kPanel;
    __syncwarp();
    if (Member<kPanel>() == owner) Repack<kHeight>(a_, slice_);
    __syncwarp();
    T tail = 0;
    ForEachRow([&](int, int row, T& element) {
      if (row > k) tail = fma(element, element, tail);
      if (row == k) shared_.head = element;
    });
    tail = OverColumn(Butterfly<1, kPanel>(tail, Add), Add);
    const Reflector<T> reflector(k < steps_ ? shared_.head : T(0), tail);
    const T tau = reflector.tau();
    const T scale = reflector.scale();
    const T unit = Broadcast<kPanel>(unit_, owner);
    const T norm = Broadcast<kPanel>(norm_, owner);
    ForEachRow([&](int, int row, T& element) {
      const T below = element * scale;
      const T value = row > k ? below : (row == k ? reflector.beta : element) * unit;
      verdict_.RequireFinite(value);
      if (row < rows_) qr_[k * rows_ + row] = value;
      element = row > k ? below : T(row == k);
    });
    if (k < steps_) {
      verdict_.FailIf(IsDependent(reflector.beta, norm, unit, args_.tolerance), k);
      if (threadIdx.x == 0) tau_[k] = tau;
    }
    return tau;
  }

  const Args& args_;
  Shared& shared_;
  const int rows_;
  const int steps_;
  const int warp_;
  Pack<T>* const slice_;  // The part of the shared vector beside this thread's elements.
  T* const qr_;
  T* const tau_;
  T a_[kHeight];
  T unit_;  // Of this thread's column, as is the scaled norm.
  T norm_;
  int turn_ = 0;
  Verdict verdict_;
};

}  // namespace linalgd::core::batched
