// Scaling by powers of two, which changes no digit. Arrays here are finite matrices of f64.
#pragma once

#include <vector>

#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::cli {

// Multiplies a[i,j] by 2^(rows[i] + columns[j]).
struct Scaling {
  std::vector<int> rows;
  std::vector<int> columns;

  // Whether it is more than one factor for the whole matrix, and so changes the condition number.
  bool IsUneven() const;
  Scaling Inverse() const;
};

// Brings the largest element near 1, and evens out rows or columns that differ by more than a
// factor of 10, as LAPACK's expert drivers do. It keeps the symmetry that Cholesky needs, and
// leaves the rows of a tall matrix alike, since they are the weights of its fit.
Scaling ChooseScaling(const HostArray& a, Method method);

// Scales the rows of `b` by `rows`, and each column so that it and its solution fit `dtype`.
Scaling ChooseRhsScaling(const HostArray& b, const std::vector<int>& rows, DType dtype);

HostArray Scaled(HostArray a, const Scaling& scaling);

}  // namespace linalgd::cli
