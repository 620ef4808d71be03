#pragma once

#include "core/cuda/linalg/cholesky/machine.cuh"

namespace linalgd::core::kernels::cholesky {

// Copies kRows rows of one column after another from a column-major matrix to shared memory. It is
// for the first kThreads threads of a block, which each take kWidth elements at a time. That must
// divide the order. The last rows of the matrix stand in for those below it.
template <typename T, int kRows, int kThreads, int kWidth>
class ColumnReader {
 public:
  __device__ ColumnReader(const T* matrix, int order, int top, int left) : step_(kAtOnce * order) {
    const T* const column = matrix + static_cast<int64_t>(left + Column()) * order;
#pragma unroll
    for (int i = 0; i < kPieces; ++i) from_[i] = column + min(top + Row(i), order - kWidth);
  }

  // Goes past the next kColumns columns, and if they are `wanted` starts to copy them.
  template <int kColumns, int kPitch>
  __device__ void Start(T (*to)[kPitch], bool wanted) {
#pragma unroll
    for (int k = 0; k < kColumns; k += kAtOnce) {
#pragma unroll
      for (int i = 0; i < kPieces; ++i) {
        StartCopy<kWidth>(&to[Column() + k][Row(i)], from_[i], wanted);
        from_[i] += step_;
      }
    }
  }

 private:
  // Either the threads cover several columns at once, or each has several pieces of one.
  static constexpr int kUnits = kRows / kWidth;
  static constexpr int kAtOnce = kThreads > kUnits ? kThreads / kUnits : 1;
  static constexpr int kPieces = kUnits > kThreads ? kUnits / kThreads : 1;

  static __device__ int Column() { return kAtOnce > 1 ? threadIdx.x / kUnits : 0; }
  static __device__ int Row(int i) { return (i * kThreads + threadIdx.x % kUnits) * kWidth; }

  const int step_;
  const T* from_[kPieces];
};

}  // namespace linalgd::core::kernels::cholesky
