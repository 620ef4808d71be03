// What runs before and after a vendor's factorization, so that its `info` can be believed.
#pragma once

#include "core/array/op_kinds.h"
#include "core/cuda/ops/matrix_batch.h"

namespace linalgd::core::kernels {

// A contiguous batch of column-major matrices that LU, Cholesky or QR factorizes in place.
template <typename T>
struct CheckedBatch {
  // Notes input that is not finite. For LU and QR it also clears such columns, and scales those
  // near an end of the range by a power of two, which changes neither pivots nor reflectors.
  cudaError_t Prepare(cudaStream_t queue) const;

  // Undoes the scaling and writes `info` by the rules of Factors. For Cholesky, `info` holds the
  // vendor's answer before. An LU that was not prepared may also be row-major.
  cudaError_t Judge(cudaStream_t queue, double tolerance, int32_t* info) const;

  Method method = Method::kLu;
  T* packed = nullptr;
  BatchShape shape;
  uint32_t* magnitudes = nullptr;  // [count, columns], zero at first.
  uint32_t* verdicts = nullptr;    // [count], zero at first.
};

// Turns LAPACK's row exchanges, [count, n] and from 1, into permutations. An exchange that makes no
// sense is left out.
cudaError_t LaunchPermutationFromPivots(cudaStream_t queue, const int32_t* pivots, int64_t count,
                                        int n, int32_t* permutation);

// *info = *root, unless one of the `count` parts has the info -1.
cudaError_t LaunchMergeInfo(cudaStream_t queue, const int32_t* root, const int32_t* parts,
                            int64_t count, int32_t* info);

}  // namespace linalgd::core::kernels
