#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

// The kernel reads more from memory for each product than cuBLAS does, but makes its products while
// it waits for the diagonal.
struct CholeskyPlan {
  // Up to this order one kernel factorizes the matrix, or what is left of it.
  int largest_whole = 8448;
  // Above that it factorizes this many columns, a multiple of 64, and cuBLAS updates the rest.
  int panel = 2048;
  // While the matrices together have no more rows left than this for each multiprocessor, a block
  // has one to itself. Blocks that share one finish more products, but delay each other's roots.
  int most_rows_alone = 44;
};

// Whether LargeCholesky is quicker for these real factors than a batched kernel would be.
bool PrefersLargeCholesky(const Factors& factors);

// As LinalgPrimitives::Factor, for f32 or f64 matrices of any order from 1. It makes its own
// checks, but does not prepare the solves. A matrix gets the same bits in any batch.
absl::Status LargeCholesky(CudaStream& stream, const View& a, Factors& factors,
                           const CholeskyPlan& plan = {});

}  // namespace linalgd::core
