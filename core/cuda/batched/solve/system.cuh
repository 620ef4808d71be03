// How a solve reads a factorization: a lower triangle, then an upper one, and a permutation.
#pragma once

#include "core/cuda/batched/warp.cuh"

namespace linalgd::core::batched {

template <System kSystem, bool kColumnMajor, bool kIsLower>
struct Sweep {
  static constexpr bool kLower = kIsLower;
  static constexpr bool kUnit = kSystem == (kLower ? System::kLu : System::kLuTransposed);
  // Whether element (i, j) of the triangle lies at j * n + i.
  static constexpr bool kMirrored = kColumnMajor != (kSystem == System::kLuTransposed ||
                                                     (kSystem == System::kCholesky && !kLower));
};

// One row of the unknowns of one matrix, kRhs columns at a time.
template <typename T, System kSystem, int kRhs>
class UnknownRow {
 public:
  UnknownRow() = default;

  // A row that does not exist reads zeros and writes nothing.
  __forceinline__ UnknownRow(const SolveArgs& args, long long matrix, int row, bool exists)
      : exists_(exists), plain_(matrix * args.n + row), permuted_(plain_) {
    if (kSystem != System::kCholesky && exists) permuted_ += args.permutation[plain_] - row;
  }

  __forceinline__ void Load(const SolveArgs& args, long long column, T (&x)[kRhs]) const {
    const long long row = kSystem == System::kLu ? permuted_ : plain_;
    const T* source = static_cast<const T*>(args.b) + row * args.rhs + column;
#pragma unroll
    for (int c = 0; c < kRhs; ++c) x[c] = exists_ && column + c < args.rhs ? source[c] : T(0);
  }

  __forceinline__ void Store(const SolveArgs& args, long long column, const T (&x)[kRhs]) const {
    const long long row = kSystem == System::kLuTransposed ? permuted_ : plain_;
    T* destination = static_cast<T*>(args.x) + row * args.rhs + column;
#pragma unroll
    for (int c = 0; c < kRhs; ++c) {
      if (exists_ && column + c < args.rhs) destination[c] = x[c];
    }
  }

 private:
  bool exists_;
  long long plain_;
  long long permuted_;
};

}  // namespace linalgd::core::batched
