// SVD by one-sided Jacobi: pairs of columns are rotated until all are orthogonal, which turns A
// into U S and the identity into V. A thread keeps two neighbouring columns of both in registers,
// or every kSlices-th row of them, and a block is one warp. Each rotation also swaps its columns,
// and the pairs start at even and at odd places in turn, so all columns meet within n rounds and
// only one of a thread's two ever moves. Bound by arithmetic, and for few matrices by the latency
// of about 8 n rounds.
#pragma once

#include "core/cuda/batched/spectral/reduction.cuh"

namespace linalgd::core::batched {

// kGroup threads share a matrix, with at least one for each pair of columns.
template <typename T, int kN, int kGroup>
class JacobiSvd {
 public:
  using Args = SpectralArgs;

  static __forceinline__ void Run(const Args& args) {
    const long long first = static_cast<long long>(blockIdx.x) * kMatrices;
    const int count = min(args.count - first, static_cast<long long>(kMatrices));
    const int own = Lane() / kGroup;
    T* const matrix = DynamicShared<T>() + own * kMatrixPitch;
    T* const line = matrix + kN * kPitch;
    LoadMatrices<kN, false, kWarpSize>(static_cast<const T*>(args.a) + first * kN * kN, count,
                                       DynamicShared<T>(), kMatrixPitch);
    // A group past the end of the batch works on zeros.
    if (own >= count) {
      for (int i = Member<kGroup>(); i < kN * kPitch; i += kGroup) matrix[i] = 0;
    }
    __syncwarp();
    const Scaling scaling = Steps::Normalize(matrix);

    Column columns[2];
    ForBoth([&](int side, int j) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const bool inside = Row(r) < kN && j < kN;
        columns[side].a[r] = inside ? matrix[Row(r) * kPitch + j] : T(0);
        columns[side].v[r] = inside && Row(r) == j ? 1 : 0;
      }
    });
    __syncwarp();
    bool converged = false;
#pragma unroll 1
    for (int sweep = 0; sweep < kMostSweeps && __any_sync(kWholeWarp, !converged); ++sweep) {
      converged = Sweep(columns[0], columns[1], converged);
    }

    // Rounding has stretched a column of A as much as that of V. One that only fills up a pair has
    // zeros in V too, and comes last.
    T u_scales[2];
    T v_scales[2];
    ForBoth([&](int side, int j) {
      const T of_a = Dot(columns[side].a, columns[side].a);
      const T of_v = Dot(columns[side].v, columns[side].v);
      u_scales[side] = ReciprocalRoot(of_a);
      v_scales[side] = ReciprocalRoot(of_v);
      if (j < 2 * kPairs && Slice() == 0) line[j] = of_v > 0 ? sqrt(of_a / of_v) : T(-1);
    });
    __syncwarp();
    int places[2];
    int rank = 0;
    unsigned overflowed = !scaling.finite;
    ForBoth([&](int side, int j) {
      const T size = j < 2 * kPairs ? line[j] : T(-1);
      places[side] = 0;
#pragma unroll 8
      for (int i = 0; i < 2 * kPairs; ++i) {
        places[side] += line[i] > size || (line[i] == size && i < j);
        rank += side == 0 && line[i] > 2 * kNegligible;
      }
      if (places[side] >= kN || own >= count) return;
      const T value = Shifted(size, -scaling.exponent);
      overflowed |= !IsFinite(value);
      if (Slice() == 0) static_cast<T*>(args.values)[(first + own) * kN + places[side]] = value;
    });
    overflowed = GroupMax<kGroup>(overflowed);
    if (own < count && Member<kGroup>() == 0) args.info[first + own] = overflowed ? -1 : !converged;

    __syncwarp();
    ForBoth([&](int side, int) { Put(columns[side].v, v_scales[side], places[side], matrix); });
    Store(static_cast<T*>(args.v) + first * kN * kN, count);
    ForBoth([&](int side, int) { Put(columns[side].a, u_scales[side], places[side], matrix); });
    Complete(matrix, own < count ? rank : kN, line);
    Store(static_cast<T*>(args.u) + first * kN * kN, count);
  }

 private:
  using Steps = Reduction<T, kN, kGroup>;

  static constexpr int kMatrices = kWarpSize / kGroup;
  static constexpr int kPitch = Steps::kPitch;
  static constexpr int kMatrixPitch = SpectralForm{kN, true, true}.JacobiPitch(kGroup);
  static constexpr int kPairs = DivideUp(kN, 2);
  static constexpr int kWidth = kPairs <= 4 ? 4 : kPairs <= 8 ? 8 : 16;
  static constexpr int kSlices = kGroup / kWidth;
  static constexpr int kRows = DivideUp(kN, kSlices);
  static_assert(kPairs <= kWidth && kWidth <= kGroup && kGroup <= kWarpSize);

  // Under 10 are usual, and about 25 for a matrix that is singular to working precision.
  static constexpr int kMostSweeps = 64;
  // The cosine up to which two columns are orthogonal.
  static constexpr T kTolerance = 3 * Range<T>::kEpsilon;
  // A column of this length is far below a rounding error of the scaled matrix, and is left alone.
  static constexpr T kNegligible = sizeof(T) == 4 ? 0x1p-15 : 0x1p120;

  struct Column {
    T a[kRows];
    T v[kRows];
  };

  static __forceinline__ int Pair() { return Member<kWidth>(); }
  static __forceinline__ int Slice() { return Member<kGroup>() / kWidth; }
  static __forceinline__ int Row(int r) { return r * kSlices + Slice(); }

  // Calls visit(side, place) for this thread's two columns.
  template <typename Visit>
  static __forceinline__ void ForBoth(Visit visit) {
    visit(0, 2 * Pair());
    visit(1, 2 * Pair() + 1);
  }

  static __forceinline__ T Dot(const T (&x)[kRows], const T (&y)[kRows]) {
    T sums[2] = {};
#pragma unroll
    for (int r = 0; r < kRows; ++r) sums[r % 2] = fma(x[r], y[r], sums[r % 2]);
    return Butterfly<kWidth, kGroup>(sums[0] + sums[1], [](T p, T q) { return p + q; });
  }

  // Rotates each pair once, and returns whether that has left them all orthogonal. A matrix that is
  // `done` stays as it is, so that its bits do not depend on its neighbours in the warp.
  static __forceinline__ bool Sweep(Column& x, Column& y, bool done) {
    // Rotations whose sines and cosines have squares below this do not spoil each other's work.
    constexpr T kSlight = kTolerance / kN;
    // The squared lengths. They lose digits only in a sweep that is not the last.
    T xx = Dot(x.a, x.a);
    T yy = Dot(y.a, y.a);
    unsigned unsettled = 0;
#pragma unroll 2
    for (int round = 0; round < 2 * kPairs; ++round) {
      const bool odd = round % 2 == 1;
      const T xy = Dot(x.a, y.a);
      // In an odd round the last thread has the last and the first column.
      const bool idle = done || (odd && Pair() == kPairs - 1);
      const bool turns = !idle && fmin(xx, yy) > kNegligible * kNegligible &&
                         xy * xy > kTolerance * kTolerance * (xx * yy);
      const T half = (yy - xx) / 2;
      const T scale = ReciprocalRoot(fma(half, half, xy * xy)) / 2;
      const T cosine_squared = fma(fabs(half), scale, T(0.5));
      const T secant = ReciprocalRoot(cosine_squared);
      // A quarter turn undoes the swap, but for a sign.
      const T c = turns ? cosine_squared * secant : idle ? T(0) : T(1);
      const T s = turns ? copysign(scale, half) * xy * secant : idle ? T(1) : T(0);
      unsettled |= turns && (s * s > kSlight || xy * xy > kSlight * (xx * yy));
      const T moved = turns ? s * secant * xy : T(0);
      const T next_xx = idle ? xx : yy + moved;
      yy = idle ? yy : xx - moved;

      const int source = Pair() < kPairs ? (Pair() + (odd ? kPairs - 1 : 1)) % kPairs : Pair();
      const auto rotate = [&](T& p, T& q) {
        const T leaving = fma(s, p, c * q);
        q = fma(c, p, -s * q);
        p = Broadcast<kWidth>(leaving, source);
      };
      xx = Broadcast<kWidth>(next_xx, source);
#pragma unroll
      for (int r = 0; r < kRows; ++r) rotate(x.a[r], y.a[r]);
#pragma unroll
      for (int r = 0; r < kRows; ++r) rotate(x.v[r], y.v[r]);
    }
    return GroupMax<kGroup>(unsettled) == 0;
  }

  // Makes a column the row `place` of `vectors`. A zero loses its sign, which idle rounds change.
  static __forceinline__ void Put(const T (&column)[kRows], T scale, int place, T* vectors) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (place < kN && Row(r) < kN) vectors[place * kPitch + Row(r)] = fma(column[r], scale, T(0));
    }
  }

  // Replaces the rows of `u` from `rank` on, whose columns were negligible. Each starts as the unit
  // vector that is furthest from those before it, and is made orthogonal to them twice.
  static __forceinline__ void Complete(T* u, int rank, T* line) {
    const auto sum = [](int count, auto term) {
      T total = 0;
#pragma unroll 4
      for (int i = 0; i < count; ++i) total += term(i);
      return total;
    };
#pragma unroll 1
    for (int j = kN - WarpMax(kN - rank); j < kN; ++j) {
      T* const row = u + j * kPitch;
      const auto step = [&](auto visit) {
        __syncwarp();
#pragma unroll 1
        for (int i = Member<kGroup>(); i < kN && j >= rank; i += kGroup) visit(i);
      };
      step([&](int i) {
        line[i] = sum(j, [&](int k) { return u[k * kPitch + i] * u[k * kPitch + i]; });
      });
      step([&](int i) {
        row[i] =
            sum(kN, [&](int k) { return line[k] < line[i] || (line[k] == line[i] && k < i); }) == 0;
      });
#pragma unroll 1
      for (int pass = 0; pass < 2; ++pass) {
        step([&](int k) {
          if (k < j) line[k] = sum(kN, [&](int i) { return u[k * kPitch + i] * row[i]; });
        });
        step([&](int i) { row[i] -= sum(j, [&](int k) { return line[k] * u[k * kPitch + i]; }); });
      }
      step([&](int i) { line[i] = row[i] * row[i]; });
      step([&](int i) { row[i] *= ReciprocalRoot(sum(kN, [&](int k) { return line[k]; })); });
    }
  }

  // Copies the block's matrices out of shared memory.
  static __forceinline__ void Store(T* batch, int count) {
    __syncwarp();
#pragma unroll 4
    for (unsigned index = Lane(); index < count * kN * kN; index += kWarpSize) {
      batch[index] = DynamicShared<T>()[index / (kN * kN) * kMatrixPitch +
                                        index % (kN * kN) / kN * kPitch + index % kN];
    }
    __syncwarp();
  }
};

}  // namespace linalgd::core::batched
