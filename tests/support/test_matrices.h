// The kinds of matrix on which LAPACK tests its factorizations.
#pragma once

#include <cstdint>
#include <vector>

#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::test {

// The norm is about 1 and the condition number about 2, unless the name says otherwise.
enum class MatrixKind {
  kDiagonal,
  kUpperTriangular,
  kLowerTriangular,
  kRandom,
  kZeroFirstColumn,
  kZeroMiddleColumn,
  kZeroLastColumn,
  kIllConditioned,  // Condition sqrt(0.1 / eps).
  kNearlySingular,  // Condition 0.1 / eps, which QR may report as a dependent column.
  kNearUnderflow,
  kNearOverflow,
};

const char* Name(MatrixKind kind);

struct TestMatrix {
  MatrixKind kind;
  HostArray a;
  // What its factorization must report: 0, or the zero column from 1.
  int32_t info;
};

// One matrix of each kind, in f32 or f64, with at least one row and column. For Cholesky they are
// symmetric, positive definite but for a zero row and column, and never triangular. The kind of a
// wide matrix is that of its leading square.
std::vector<TestMatrix> TestMatrices(Method method, DType dtype, int64_t rows, int64_t columns,
                                     uint64_t seed = 1);

// Matrices of `shape` [..., m, n] that `method` factorizes, quick to make in any number. They are
// Gaussian, so LU pivots; for Cholesky they are G G^T / n + I.
HostArray RandomMatrices(Method method, DType dtype, const Shape& shape, uint64_t seed = 1);

}  // namespace linalgd::test
