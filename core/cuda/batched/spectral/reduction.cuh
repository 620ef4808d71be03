// Householder's reduction of a matrix in shared memory to a band: a diagonal and one line beside
// it. The threads of a team deal out rows or columns, so no dot product crosses threads, and each
// thread makes the reflector for itself. Bound by the bandwidth of shared memory.
#pragma once

#include "core/cuda/batched/spectral/args.h"
#include "core/cuda/batched/spectral/scaling.cuh"

namespace linalgd::core::batched {

template <typename T, int kStride>
struct Strided {
  __forceinline__ T& operator[](int i) const { return first[i * kStride]; }

  T* first;
};

// The diagonal, and the elements that join d[i] and d[i + 1].
template <typename T, int kStride>
struct Band {
  Strided<T, kStride> d;
  Strided<T, kStride> e;
};

// The threads that share a matrix: a group within a warp, or a whole block of several warps.
template <int kSize>
struct Team {
  static __forceinline__ void Sync() {
    if constexpr (kSize > kWarpSize) {
      __syncthreads();
    } else if constexpr (kSize > 1) {
      __syncwarp();
    }
  }

  // Combines the members' values, and is a Sync. Another Sync must come before the next call.
  template <typename T, typename Combine>
  static __forceinline__ T Gather(T value, Combine combine) {
    value = Butterfly<1, (kSize < kWarpSize ? kSize : kWarpSize)>(value, combine);
    if constexpr (kSize > kWarpSize) {
      __shared__ T parts[kSize / kWarpSize];
      if (Lane() == 0) parts[threadIdx.x / kWarpSize] = value;
      Sync();
      value = parts[0];
#pragma unroll
      for (int i = 1; i < kSize / kWarpSize; ++i) value = combine(value, parts[i]);
    } else {
      Sync();
    }
    return value;
  }
};

// I - gain u u^T, which turns x into (beta, 0, ...). u is x with `lead` as its first element.
template <typename T>
struct Mirror {
  // From the first element of x and the sum of the squares of the others.
  static __forceinline__ Mirror Of(T first, T squares) {
    const T total = fma(first, first, squares);
    const T beta = -copysign(SquareRoot(total, ReciprocalRoot(total)), first);
    return Between(first, squares >= Range<T>::kFloor * Range<T>::kFloor ? beta : first);
  }

  // The same again, once beta is known. It is the identity if beta is the first element.
  static __forceinline__ Mirror Between(T first, T beta) {
    const T lead = first - beta;
    return {beta, lead, lead == 0 ? T(0) : Reciprocal(-beta * lead)};
  }

  T beta;
  T lead;
  T gain;
};

// Works on a matrix of order kN whose rows are kPitch apart. All of the team make each call.
template <typename T, int kN, int kTeam>
class Reduction {
 public:
  static constexpr int kPitch = kN | 1;

  // Scales `a`, or clears it if it is not finite.
  static __forceinline__ Scaling Normalize(T* a) {
    unsigned largest = 0;
    ForEachElement(a, [&](T& x) { largest = max(largest, HighWord(fabs(x))); });
    const Scaling scaling = Scaling::For<T>(
        Team<kTeam>::Gather(largest, [](unsigned x, unsigned y) { return max(x, y); }));
    ForEachElement(a, [&](T& x) { x = scaling.finite ? Shifted(x, scaling.exponent) : T(0); });
    Team<kTeam>::Sync();
    return scaling;
  }

  // Of a symmetric `a`. Row k keeps the reflector that starts at k + 1. `p` is scratch for kN.
  template <typename Diagonals, typename Scratch>
  static __forceinline__ void Tridiagonalize(T* a, Diagonals band, Scratch p) {
#pragma unroll kOuterUnroll
    for (int k = 0; k < kN - 2; ++k) {
      const T* const u = a + k * kPitch;
      T lead = 0;
      T part = 0;
      ForEachOwn(k + 1, [&](int j) {
        const T* const row = a + j * kPitch;
        const Dots dots = DotsFrom<1>(k + 2, u, row);
        const Mirror<T> mirror = Mirror<T>::Of(u[k + 1], dots.squares);
        lead = mirror.lead;
        const T product = mirror.gain * fma(lead, row[k + 1], dots.product);
        part = fma(mirror.gain * (j == k + 1 ? lead : u[j]), product, part);
        p[j] = product;
        if (j == k + 1) band.e[k] = mirror.beta;
      });
      const T both = Team<kTeam>::Gather(part, [](T x, T y) { return x + y; });
      ForEachOwn(k + 1, [&](int j) {
        T* const row = a + j * kPitch;
        const T own = j == k + 1 ? lead : u[j];
        const T weight = fma(-both, own, p[j]);
        row[k + 1] = fma(-weight, lead, fma(-own, p[k + 1], row[k + 1]));
        Update<1>(k + 2, row, [&](int i, T x) { return fma(-weight, u[i], fma(-own, p[i], x)); });
      });
      Team<kTeam>::Sync();
    }
    ForEachOwn(0, [&](int j) {
      band.d[j] = a[j * kPitch + j];
      if (j == kN - 2) band.e[j] = a[j * kPitch + j + 1];
    });
    Team<kTeam>::Sync();
  }

  // To an upper bidiagonal. Column k keeps the left reflector that starts at k, and row k the right
  // one that starts at k + 1.
  template <typename Diagonals>
  static __forceinline__ void Bidiagonalize(T* a, Diagonals band) {
#pragma unroll kOuterUnroll
    for (int k = 0; k < kN - 1; ++k) {
      ReflectOthers<kPitch, 1>(a, k, k, band.d);
      ReflectOthers<1, kPitch>(a, k, k + 1, band.e);
    }
    if (Member<kTeam>() == 0) band.d[kN - 1] = a[(kN - 1) * (kPitch + 1)];
    Team<kTeam>::Sync();
  }

  // Turns reflectors into the transpose of their product, in place. That which starts at t is in
  // row t - 1, and has betas[t - kFirst]. For a kFirst of 0 there is a row before `z`.
  template <int kFirst, typename Betas>
  static __forceinline__ void FormBasis(T* z, Betas betas) {
#pragma unroll kOuterUnroll
    for (int t = kN - 1; t >= 0; --t) {
      const T* const u = z + (t - 1) * kPitch;
      const bool reflects = t >= kFirst && t < kN - 1;
      const Mirror<T> mirror = reflects ? Mirror<T>::Between(u[t], betas[t - kFirst]) : Mirror<T>{};
      ForEachOwn(t + 1, [&](int j) {
        T* const row = z + j * kPitch;
        const T weight = reflects ? mirror.gain * DotsFrom<1>(t + 1, u, row).product : T(0);
        row[t] = -weight * mirror.lead;
        if (reflects) Update<1>(t + 1, row, [&](int i, T x) { return fma(-weight, u[i], x); });
      });
      const T weight = mirror.gain * mirror.lead;
      ForEachOwn(t, [&](int i) {
        const T from_u = reflects ? -weight * (i == t ? mirror.lead : u[i]) : T(0);
        z[t * kPitch + i] = i == t ? 1 + from_u : from_u;
      });
      Team<kTeam>::Sync();
    }
  }

  // Calls visit(j) for this thread's share of the indices from `first` up to kN.
  template <typename Visit>
  static __forceinline__ void ForEachOwn(int first, Visit visit) {
    if constexpr (kN <= kLargestUnrolled) {
#pragma unroll
      for (int j = 0; j < kN; j += kTeam) {
        if (first + j + Member<kTeam>() < kN) visit(first + j + Member<kTeam>());
      }
    } else {
#pragma unroll 1
      for (int j = first + Member<kTeam>(); j < kN; j += kTeam) visit(j);
    }
  }

 private:
  static constexpr int kLargestUnrolled = 8;
  static constexpr int kOuterUnroll = kN <= kLargestUnrolled ? kN : 1;
  // The loads that are in flight together.
  static constexpr int kBatch = kN <= 32 ? 4 : 8;

  struct Dots {
    T product;
    T squares;
  };

  template <typename Visit>
  static __forceinline__ void ForEachElement(T* a, Visit visit) {
    ForEachOwn(0, [&](int j) {
#pragma unroll 8
      for (int i = 0; i < kN; ++i) visit(a[j * kPitch + i]);
    });
  }

  // Calls visit(i, Constant<size>) on pieces that cover the indices from `first` up to kN.
  template <typename Visit>
  static __forceinline__ void InPieces(int first, Visit visit) {
    if constexpr (kN <= kLargestUnrolled) {
#pragma unroll
      for (int i = 0; i < kN; ++i) {
        if (i >= first) visit(i, Constant<1>{});
      }
    } else {
      const int rest = kN - first;
      if (rest & 1) visit(first, Constant<1>{});
      if (rest & 2) visit(first + (rest & 1), Constant<2>{});
      if (kBatch > 4 && (rest & 4)) visit(first + (rest & 3), Constant<4>{});
#pragma unroll 1
      for (int i = first + (rest & (kBatch - 1)); i < kN; i += kBatch) visit(i, Constant<kBatch>{});
    }
  }

  template <int kStep>
  static __forceinline__ Dots DotsFrom(int first, const T* u, const T* x) {
    constexpr int kSums = kN <= kLargestUnrolled ? 1 : 2;
    T products[kSums] = {};
    T squares[kSums] = {};
    InPieces(first, [&](int from, auto size) {
#pragma unroll
      for (int i = 0; i < size.value; ++i) {
        const T factor = u[(from + i) * kStep];
        products[i % kSums] = fma(factor, x[(from + i) * kStep], products[i % kSums]);
        squares[i % kSums] = fma(factor, factor, squares[i % kSums]);
      }
    });
    if constexpr (kSums == 1) return {products[0], squares[0]};
    return {products[0] + products[kSums - 1], squares[0] + squares[kSums - 1]};
  }

  // x[i] = updated(i, x[i]). A piece is loaded whole before any of it is stored.
  template <int kStep, typename Updated>
  static __forceinline__ void Update(int first, T* x, Updated updated) {
    InPieces(first, [&](int from, auto size) {
      T results[size.value];
#pragma unroll
      for (int i = 0; i < size.value; ++i) results[i] = updated(from + i, x[(from + i) * kStep]);
#pragma unroll
      for (int i = 0; i < size.value; ++i) x[(from + i) * kStep] = results[i];
    });
  }

  // Makes a reflector of line k from element `first` on, and applies it to the later lines. The
  // elements of a line are kStep apart, and the lines kLineStep.
  template <int kStep, int kLineStep, typename Betas>
  static __forceinline__ void ReflectOthers(T* a, int k, int first, Betas betas) {
    const T* const u = a + k * kLineStep;
    ForEachOwn(k + 1, [&](int j) {
      T* const line = a + j * kLineStep;
      const Dots dots = DotsFrom<kStep>(first + 1, u, line);
      const Mirror<T> mirror = Mirror<T>::Of(u[first * kStep], dots.squares);
      const T weight = mirror.gain * fma(mirror.lead, line[first * kStep], dots.product);
      line[first * kStep] = fma(-weight, mirror.lead, line[first * kStep]);
      Update<kStep>(first + 1, line, [&](int i, T x) { return fma(-weight, u[i * kStep], x); });
      if (j == k + 1) betas[k] = mirror.beta;
    });
    Team<kTeam>::Sync();
  }
};

// Copies `count` contiguous matrices to shared memory, `spacing` apart. Of a symmetric one it reads
// the lower triangle alone. For the whole block.
template <int kN, bool kSymmetric, int kThreads, typename T>
__forceinline__ void LoadMatrices(const T* batch, int count, T* shared, int spacing) {
  constexpr int kPitch = kN | 1;
#pragma unroll 4
  for (unsigned index = threadIdx.x; index < count * kN * kN; index += kThreads) {
    T* const a = shared + index / (kN * kN) * spacing;
    const int i = index % (kN * kN) / kN;
    const int j = index % kN;
    if (!kSymmetric || j <= i) CopyAsync(a + i * kPitch + j, batch + index);
    if (kSymmetric && j < i) CopyAsync(a + j * kPitch + i, batch + index);
  }
  AwaitCopies();
  __syncthreads();
}

}  // namespace linalgd::core::batched
