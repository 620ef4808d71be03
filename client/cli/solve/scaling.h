// Scaling by powers of two, which changes no digit. Arrays here are finite batches
// [count, m, n] of f64.
#pragma once

#include <vector>

#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::cli {

// Multiplies a[b,i,j] by 2^(rows[b,i] + columns[b,j]).
struct Scaling {
  std::vector<int> rows;
  std::vector<int> columns;

  // Whether it is more than one factor for each of `count` matrices, and so changes a condition
  // number.
  bool IsUneven(int64_t count) const;
  Scaling Inverse() const;
};

// Brings the largest element near 1, and evens out rows or columns that differ by more than a
// factor of 10, as LAPACK's expert drivers do. It keeps the symmetry that Cholesky needs. It
// leaves alike what weighs in the answer: the rows of a tall matrix, the columns of a wide one, and
// both for a spectral method.
Scaling ChooseScaling(const HostArray& a, Method method);

// Scales the rows of `b` by `rows`, and each column so that it and its solution fit `dtype`.
Scaling ChooseRhsScaling(const HostArray& b, const std::vector<int>& rows, DType dtype);

HostArray Scaled(HostArray a, const Scaling& scaling);

}  // namespace linalgd::cli
