// How well a solution fits. Arrays here are batches [count, rows, columns] of f64, with a
// right-hand side per column.
#pragma once

#include <vector>

#include "core/array/host_array.h"

namespace linalgd::cli {

// In a type whose range holds any product of doubles.
using Norms = std::vector<long double>;

// The 1-norm of each column, as [count, columns]. If `row_exponents` [count, rows] are given, a row
// counts 2^exponent times.
Norms ColumnNorms(const HostArray& a, const std::vector<int>& row_exponents = {});
// The 2-norm of each column, as [count, columns]; and of each row, as [count, rows].
Norms ColumnLengths(const HostArray& a);
Norms RowLengths(const HostArray& a);

// The largest of each matrix's `norms`. Of ColumnNorms that is the matrix's 1-norm.
Norms LargestOfEach(const Norms& norms, int64_t count);

// The largest of errors[j] / scales[j], where 0 / 0 is 0 and NaN is infinite.
double WorstRatio(const Norms& errors, const Norms& scales);

}  // namespace linalgd::cli
