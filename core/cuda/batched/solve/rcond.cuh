// The exact condition number in the 1-norm, from triangular factors in shared memory. A thread owns
// one column of their product and then one of its inverse, and works down it a few rows at a time.
// Bound by the bandwidth of shared memory.
#pragma once

#include "core/cuda/batched/steps.cuh"

namespace linalgd::core::batched {

// Serves the orders from kN - kRows + 1 to kN. A `group` of more than a warp is the whole block.
template <typename T, int kN, Product kProduct, int kGroup, int kWarps>
class Rcond {
 public:
  using Args = RcondArgs;

  static __forceinline__ void Run(const Args& args) {
    const long long own = static_cast<long long>(blockIdx.x) * kMatrices + threadIdx.x / kGroup;
    const long long matrix = min(own, args.count - 1);
    T* const factors = DynamicShared<T>() + threadIdx.x / kGroup * kMatrixPitch;
    const Column column = {factors, factors + kN * kPitch + Member<kGroup>()};
    Load(args, static_cast<const T*>(args.packed) + matrix * args.batch_stride, factors);

    const auto largest = [&](auto norm_of) {
      T norm = 0;
#pragma unroll 1
      for (int j = Member<kGroup>(); j < args.n; j += kGroup) {
        const T next = norm_of(j);
        norm = IsFinite(next) ? fmax(norm, next) : T(__int_as_float(0x7f800000));
      }
      return GroupLargest(norm);
    };
    const T norm = largest([&](int j) { return column.NormOfProduct(j); });
    // Right-hand sides the size of the norm's root keep both ends of the solve far from the limits.
    const T scale = sqrt(norm);
    const T inverse_norm = largest([&](int j) { return column.NormOfInverse(j, scale); });

    if (own >= args.count || Member<kGroup>() != 0) return;
    const double condition = static_cast<double>(inverse_norm) * scale / kShrink;
    const int info = args.info[matrix];
    const bool unusable = info < 0 || (info > 0 && kProduct == Product::kCholesky);
    static_cast<T*>(args.out)[matrix] = unusable                     ? __int_as_float(0x7fc00000)
                                        : info == 0 && condition > 0 ? fmin(1 / condition, 1.0)
                                                                     : 0;
  }

 private:
  static constexpr int kRows = kN % 8 == 0 ? 8 : 4;
  static constexpr int kWidth = Pack<T>::kWidth;
  static constexpr int kPitch = kN + kWidth;
  static constexpr int kMatrices = kWarps * kWarpSize / kGroup;
  static constexpr int kMatrixPitch = RcondPacks(sizeof(T), kN, kGroup) * kWidth;
  static constexpr int kUnroll = kN <= 8 ? 2 : 1;
  // Sums of kN elements near the top of the range must not overflow.
  static constexpr T kShrink = kN <= 8 ? T(1) / 64 : T(1) / 1024;

  // Column-major, with both triangles in one square, and the identity beyond order n.
  static __forceinline__ void Load(const Args& args, const T* packed, T* factors) {
    const bool by_rows = args.column_stride == 1;
#pragma unroll 4
    for (int index = Member<kGroup>(); index < kN * kN; index += kGroup) {
      const int i = by_rows ? index / kN : index % kN;
      const int j = by_rows ? index % kN : index / kN;
      if (kProduct == Product::kCholesky && i < j) continue;
      const T* const source = packed + i * args.row_stride + j * args.column_stride;
      const auto put = [&](T* place) {
        if (max(i, j) < args.n) return CopyAsync(place, source);
        *place = i == j;
      };
      put(factors + j * kPitch + i);
      if (kProduct == Product::kCholesky && i > j) put(factors + i * kPitch + j);
    }
    AwaitCopies();
    if constexpr (kGroup > kWarpSize) __syncthreads();
  }

  static __forceinline__ T GroupLargest(T x) {
    x = Butterfly<1, (kGroup < kWarpSize ? kGroup : kWarpSize)>(
        x, [](T a, T b) { return fmax(a, b); });
    if constexpr (kGroup > kWarpSize) {
      __shared__ T of_warps[kWarps];
      __syncthreads();
      if (Lane() == 0) of_warps[threadIdx.x / kWarpSize] = x;
      __syncthreads();
      for (const T other : of_warps) x = fmax(x, other);
    }
    return x;
  }

  // One thread's vector, whose elements are kGroup apart.
  struct Column {
    __forceinline__ T& at(int i) const { return x[i * kGroup]; }

    // The rows from `top` of column k of the factors.
    __forceinline__ void Fetch(int top, int k, T (&rows)[kRows]) const {
      Unpack<kRows>(reinterpret_cast<const Pack<T>*>(factors + k * kPitch + top), rows);
    }

    // sums += sign * factors[the rows from top, first to end] x[first to end].
    __forceinline__ void Accumulate(T sign, int top, int first, int end, T (&sums)[kRows]) const {
#pragma unroll 1
      for (int from = first; from < end; from += 4) {
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          T rows[kRows];
          Fetch(top, from + k, rows);
          SubtractMultiple(-sign * at(from + k), rows, sums);
        }
      }
    }

    __forceinline__ T NormOfProduct(int j) const {
      T norm = 0;
#pragma unroll kUnroll
      for (int top = 0; top < kN; top += kRows) {
        T upper[kRows];
        Fetch(top, j, upper);
        T sums[kRows] = {};
#pragma unroll
        for (int i = 0; i < kRows; ++i)
          at(top + i) = upper[i] = top + i <= j ? upper[i] * kShrink : 0;
        if constexpr (kProduct != Product::kUpper) Accumulate(1, top, 0, top, sums);
#pragma unroll
        for (int k = 0; k < kRows; ++k) {
          T lower[kRows] = {};
          if constexpr (kProduct != Product::kUpper) Fetch(top, top + k, lower);
          if constexpr (kProduct != Product::kCholesky) lower[k] = 1;
          SubtractMultiple(-upper[k], lower, sums, k);
          norm += fabs(sums[k]);
        }
      }
      return norm;
    }

    __forceinline__ T NormOfInverse(int j, T scale) const {
#pragma unroll kUnroll
      for (int top = 0; top < kN; top += kRows) {
        T sums[kRows];
#pragma unroll
        for (int i = 0; i < kRows; ++i) sums[i] = top + i == j ? scale : 0;
        if constexpr (kProduct != Product::kUpper) {
          Accumulate(-1, top, 0, top, sums);
#pragma unroll
          for (int k = 0; k < kRows; ++k) {
            T lower[kRows];
            Fetch(top, top + k, lower);
            if constexpr (kProduct == Product::kCholesky)
              sums[k] = Divisor<T>(lower[k]).Scale(sums[k]);
            SubtractMultiple(sums[k], lower, sums, k + 1);
          }
        }
#pragma unroll
        for (int i = 0; i < kRows; ++i) at(top + i) = sums[i];
      }
      T norm = 0;
#pragma unroll kUnroll
      for (int top = kN - kRows; top >= 0; top -= kRows) {
        T sums[kRows];
#pragma unroll
        for (int i = 0; i < kRows; ++i) sums[i] = at(top + i);
        Accumulate(-1, top, top + kRows, kN, sums);
#pragma unroll
        for (int k = kRows - 1; k >= 0; --k) {
          T upper[kRows];
          Fetch(top, top + k, upper);
          const T solved = Divisor<T>(upper[k]).Scale(sums[k]);
#pragma unroll
          for (int i = 0; i < k; ++i) sums[i] = fma(-solved, upper[i], sums[i]);
          at(top + k) = solved;
          norm += fabs(solved);
        }
      }
      return norm;
    }

    const T* factors;
    T* x;
  };
};

}  // namespace linalgd::core::batched
