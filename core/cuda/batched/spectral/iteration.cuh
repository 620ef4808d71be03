// The implicit QR iteration on a band. One thread runs it, and lists the plane rotations of each
// sweep, which other threads then apply to the vectors. Bound by the latency of a rotation: a
// reciprocal root and about ten products in a row.
#pragma once

#include "core/cuda/batched/spectral/reduction.cuh"

namespace linalgd::core::batched {

// (x, y) becomes (c x + s y, c y - s x).
template <typename T>
struct alignas(2 * sizeof(T)) Rotation {
  // The one that turns (x, y) into (length, 0).
  static __forceinline__ Rotation Of(T x, T y, T& length) {
    constexpr T kSmallest =
        Range<T>::kFloor * Range<T>::kFloor * Range<T>::kFloor * Range<T>::kFloor;
    const T squares = fma(x, x, y * y);
    const T scale = ReciprocalRoot(squares);
    const bool vanishes = squares < kSmallest;
    length = vanishes ? x : squares * scale;
    return {vanishes ? T(1) : x * scale, vanishes ? T(0) : y * scale};
  }

  T c;
  T s;
};

// The unreduced part of a band that a sweep runs over: d[low] to d[high].
struct Block {
  int low;
  int high;
};

template <typename T, int kStride, bool kSvd>
class Iteration {
 public:
  __forceinline__ Iteration(Band<T, kStride> band, int high)
      : d_(band.d), e_(band.e), high_(high) {}

  // The last diagonal element that has not converged, or 0 when all have.
  __forceinline__ int high() const { return high_; }

  // Finds the next block to sweep. Its `high` is 0 if there is none.
  __forceinline__ Block Deflate() {
    while (high_ > 0 && IsNegligible(e_[high_ - 1], d_[high_ - 1], d_[high_])) --high_;
    int low = 0;
    T before = d_[0];
    smallest_ = largest_ = fabs(before);
#pragma unroll 4
    for (int i = 1; i <= high_; ++i) {
      const T joint = e_[i - 1];
      const T next = d_[i];
      const bool splits = IsNegligible(joint, before, next);
      low = splits ? i : low;
      if constexpr (kSvd) {
        smallest_ = splits ? fabs(next) : fmin(smallest_, fabs(next));
        largest_ = splits ? fabs(next) : fmax(largest_, fmax(fabs(next), fabs(joint)));
      }
      before = next;
    }
    if (low > 0) e_[low - 1] = 0;
    return {low, high_};
  }

  // Sweeps the block that Deflate found. Calls record(k, v, u) with the rotations of vectors k and
  // k + 1, which for eigh are the same.
  template <typename Record>
  __forceinline__ void Sweep(Block block, Record record) {
    if constexpr (!kSvd) {
      SweepTridiagonal(block, record);
    } else if (smallest_ > Range<T>::kEpsilon * largest_) {
      SweepBidiagonal(block, record);
    } else {
      SweepWithoutShift(block, record);
    }
  }

 private:
  // Relative to its neighbours, so that the small values of a graded matrix keep their digits.
  static __forceinline__ bool IsNegligible(T joint, T before, T after) {
    return fabs(joint) <= fma(Range<T>::kEpsilon, fabs(before) + fabs(after), Range<T>::kFloor);
  }

  // How far Wilkinson's shift lies below c, for the matrix [a b; b c] with `half` = (a - c) / 2.
  static __forceinline__ T ShiftCorrection(T half, T b) {
    const T scale = GuessReciprocal(fmax(fabs(half), fabs(b)));
    const T x = half * scale;
    const T y = b * scale;
    const T squares = fma(x, x, y * y);
    return b * y * Reciprocal(x + copysign(squares * ReciprocalRoot(squares), x));
  }

  template <typename Record>
  __forceinline__ void SweepTridiagonal(Block block, Record record) {
    const auto [low, high] = block;
    T diagonal = d_[low];
    T joint = e_[low];
    T x = diagonal - d_[high] + ShiftCorrection((d_[high - 1] - d_[high]) / 2, e_[high - 1]);
    T bulge = joint;
#pragma unroll 2
    for (int k = low; k < high; ++k) {
      const T next = d_[k + 1];
      const T next_joint = k + 1 < high ? e_[k + 1] : T(0);
      T length;
      const auto turn = Rotation<T>::Of(x, bulge, length);
      const T t = fma(next - diagonal, turn.s, 2 * joint * turn.c);
      x = fma(turn.c, t, -joint);
      bulge = turn.s * next_joint;
      joint = turn.c * next_joint;
      if (k > low) e_[k - 1] = length;
      d_[k] = fma(turn.s, t, diagonal);
      diagonal = fma(-turn.s, t, next);
      record(k, turn, turn);
    }
    d_[high] = diagonal;
    e_[high - 1] = x;
  }

  // Golub and Kahan's step. Differences of squares are factored, for clusters of values.
  template <typename Record>
  __forceinline__ void SweepBidiagonal(Block block, Record record) {
    const auto [low, high] = block;
    const T f = d_[high - 1];
    const T g = e_[high - 1];
    const T h = d_[high];
    const T above = high - 1 > low ? e_[high - 2] : T(0);
    const T correction = ShiftCorrection(fma(f - h, f + h, (above - g) * (above + g)) / 2, f * g);
    T diagonal = d_[low];
    T joint = e_[low];
    T x = fma(diagonal - h, diagonal + h, fma(-g, g, correction)) * Reciprocal(diagonal);
    T bulge = joint;
#pragma unroll 2
    for (int k = low; k < high; ++k) {
      const T next = d_[k + 1];
      const T next_joint = k + 1 < high ? e_[k + 1] : T(0);
      T length;
      const auto right = Rotation<T>::Of(x, bulge, length);
      if (k > low) e_[k - 1] = length;
      const T top = fma(right.c, joint, -right.s * diagonal);
      const T bottom = right.c * next;
      const auto left =
          Rotation<T>::Of(fma(right.c, diagonal, right.s * joint), right.s * next, length);
      d_[k] = length;
      x = fma(left.c, top, left.s * bottom);
      diagonal = fma(left.c, bottom, -left.s * top);
      bulge = left.s * next_joint;
      joint = left.c * next_joint;
      record(k, right, left);
    }
    d_[high] = diagonal;
    e_[high - 1] = x;
  }

  // Demmel and Kahan's step, for a block that is singular or nearly so. It subtracts nothing, and
  // moves a zero to the end of the block.
  template <typename Record>
  __forceinline__ void SweepWithoutShift(Block block, Record record) {
    const auto [low, high] = block;
    Rotation<T> right = {1, 0};
    Rotation<T> left = {1, 0};
#pragma unroll 1
    for (int k = low; k < high; ++k) {
      T length;
      right = Rotation<T>::Of(d_[k] * right.c, e_[k], length);
      if (k > low) e_[k - 1] = left.s * length;
      left = Rotation<T>::Of(left.c * length, d_[k + 1] * right.s, length);
      d_[k] = length;
      record(k, right, left);
    }
    const T last = d_[high] * right.c;
    d_[high] = last * left.c;
    e_[high - 1] = last * left.s;
  }

  const Strided<T, kStride> d_;
  const Strided<T, kStride> e_;
  int high_;
  // Of the block's diagonal, and of all its elements.
  T smallest_;
  T largest_;
};

// Applies rotations[k] to vectors k and k + 1 throughout a block. The vectors are kPitch apart, and
// this thread has kCount elements of each, kSpacing apart, of which the last only `with_last`.
template <int kPitch, int kCount, int kSpacing, int kBatch, typename T, typename Rotations>
__forceinline__ void Rotate(T* z, Block block, Rotations rotations, bool with_last = true) {
  T carried[kCount];
  const auto has = [&](int r) { return r < kCount - 1 || with_last; };
  const auto load = [&](int k, int r) { return has(r) ? z[k * kPitch + r * kSpacing] : T(0); };
  const auto steps = [&](int from, auto size) {
    Rotation<T> turns[size.value];
    T next[size.value][kCount];
#pragma unroll
    for (int i = 0; i < size.value; ++i) {
      turns[i] = rotations[from + i];
#pragma unroll
      for (int r = 0; r < kCount; ++r) next[i][r] = load(from + i + 1, r);
    }
#pragma unroll
    for (int i = 0; i < size.value; ++i) {
#pragma unroll
      for (int r = 0; r < kCount; ++r) {
        const T done = fma(turns[i].c, carried[r], turns[i].s * next[i][r]);
        if (has(r)) z[(from + i) * kPitch + r * kSpacing] = done;
        carried[r] = fma(-turns[i].s, carried[r], turns[i].c * next[i][r]);
      }
    }
  };
#pragma unroll
  for (int r = 0; r < kCount; ++r) carried[r] = load(block.low, r);
  int k = block.low;
#pragma unroll 1
  for (; k + kBatch <= block.high; k += kBatch) steps(k, Constant<kBatch>{});
  if (kBatch > 4 && k + 4 <= block.high) steps((k += 4) - 4, Constant<4>{});
  if (kBatch > 2 && k + 2 <= block.high) steps((k += 2) - 2, Constant<2>{});
  if (kBatch > 1 && k < block.high) steps(k, Constant<1>{});
#pragma unroll
  for (int r = 0; r < kCount; ++r) {
    if (has(r)) z[block.high * kPitch + r * kSpacing] = carried[r];
  }
}

// Where d[j] belongs: eigenvalues ascend, and singular values descend in size.
template <int kN, bool kSvd, typename Values>
__forceinline__ int PlaceOf(Values d, int j) {
  const auto key = [&](int i) { return kSvd ? -fabs(d[i]) : d[i]; };
  const auto own = key(j);
  int place = 0;
#pragma unroll 8
  for (int i = 0; i < kN; ++i) place += key(i) < own || (key(i) == own && i < j);
  return place;
}

}  // namespace linalgd::core::batched
