// Finishes a strip of 16 columns, of which each thread has one row in `x`. The strip's square on
// the diagonal of the matrix starts at row `corner` of `columns`.
#pragma once

#include "core/cuda/batched/reciprocals.cuh"
#include "core/cuda/linalg/cholesky/tile_sums.cuh"

namespace linalgd::core::kernels::cholesky {

// An element of the diagonal, from which the squares of its row are taken. They all have one sign,
// and may be thousands that are each too small to change it. So what is rounded away is carried on.
template <typename T>
struct Pivot {
  template <int kCount, typename Element>
  __device__ void SubtractSquares(Element element) {
#pragma unroll
    for (int k = 0; k < kCount; ++k) owed = fma(element(k), element(k), owed);
    const T before = value;
    value -= owed;
    owed -= before - value;
  }

  T value = 0;
  T owed = 0;
};

// x[j] -= multiplier * column[j], from j = `first` on.
template <typename T>
__device__ void SubtractMultiple(T multiplier, const T* column, int first, T (&x)[kStrip]) {
#pragma unroll
  for (int pack = 0; pack < kStrip; pack += kPackWidth<T>) {
    if (pack + kPackWidth<T> <= first) continue;
    T values[kPackWidth<T>];
    ReadPack(column + pack, values);
#pragma unroll
    for (int i = 0; i < kPackWidth<T>; ++i) {
      if (pack + i >= first) x[pack + i] = fma(-multiplier, values[i], x[pack + i]);
    }
  }
}

// For a warp whose rows lie below the square, once that is factorized.
template <typename T>
__device__ void Substitute(const RightColumn<T>* columns, int corner, T (&x)[kStrip]) {
  const int own = threadIdx.x % kStrip;
  // A root is far from both ends of the range.
  const T reciprocal = Reciprocal(columns[own][corner + own]);
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    x[k] *= __shfl_sync(kWholeWarp, reciprocal, k);
    SubtractMultiple(x[k], &columns[k][corner], k + 1, x);
  }
}

// As FactorSquare, for pivots that are normal numbers.
//
// The time of all steps adds up to that of the whole factorization. So no step has a branch, and
// every lane works out the next pivot for itself, from what it fetches during the root of this one.
template <typename T>
__device__ int Eliminate(RightColumn<T>* columns, int corner, T diagonal, T (&x)[kStrip]) {
  constexpr T kSmallestNormal = sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022;
  const int first_lane = corner % kWarp;
  const int own = static_cast<int>(threadIdx.x % kWarp) - first_lane;
  int good = 0;
  T pivot = __shfl_sync(kWholeWarp, diagonal, first_lane);
  T reciprocal = ReciprocalRoot(pivot);
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    good += good == k && pivot >= kSmallestNormal;
    const T unscaled = x[k];
    const T element = unscaled * reciprocal;
    x[k] = own == k ? SquareRoot(pivot, reciprocal) : element;
    columns[k][corner + own] = x[k];
    if (k + 1 == kStrip) break;
    const T below = __shfl_sync(kWholeWarp, unscaled, first_lane + k + 1) * reciprocal;
    pivot = fma(-below, below, __shfl_sync(kWholeWarp, diagonal, first_lane + k + 1));
    reciprocal = ReciprocalRoot(pivot);
    diagonal = fma(-element, element, diagonal);
    x[k + 1] = fma(-element, below, x[k + 1]);
    __syncwarp();
    SubtractMultiple(element, &columns[k][corner], k + 2, x);
  }
  return good;
}

// For the warp that has the square's rows, in the first or the second half of its lanes. `diagonal`
// stands for the element of x on the diagonal. Also writes the warp's rows to `columns`. Returns
// the number of steps before the first that fails.
template <typename T>
__device__ int FactorSquare(RightColumn<T>* columns, int corner, T diagonal, T (&x)[kStrip]) {
  // The row and the column of a tiny diagonal element are scaled. A pivot that is subnormal even so
  // has lost all its digits to cancellation, and fails.
  constexpr T kTiny = sizeof(T) == 4 ? 0x1p-62 : 0x1p-894;
  constexpr T kBoost = sizeof(T) == 4 ? 0x1p32 : 0x1p64;
  const int own = static_cast<int>(threadIdx.x % kWarp) - corner % kWarp;
  const bool tiny = own >= 0 && own < kStrip && diagonal < kTiny;
  const bool scales = __any_sync(kWholeWarp, tiny);
  if (scales) {
    const T boost = tiny ? kBoost : 1;
    diagonal *= boost * boost;
#pragma unroll
    for (int k = 0; k < kStrip; ++k) {
      x[k] *= boost * __shfl_sync(kWholeWarp, boost, corner % kWarp + k);
    }
  }
  const int good = Eliminate(columns, corner, diagonal, x);
  if (scales) {
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kStrip; ++k) columns[k][corner + own] = x[k] *= tiny ? 1 / kBoost : 1;
  }
  return good;
}

}  // namespace linalgd::core::kernels::cholesky
