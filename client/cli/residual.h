// How well a solution fits. Arrays here are matrices of f64, with a right-hand side per column.
#pragma once

#include <vector>

#include "core/array/host_array.h"

namespace linalgd::cli {

// The 1-norm of each column, in a type whose range holds any product of doubles. If `row_exponents`
// are given, row i counts 2^row_exponents[i] times.
using Norms = std::vector<long double>;
Norms ColumnNorms(const HostArray& a, const std::vector<int>& row_exponents = {});

long double MatrixNorm(const HostArray& a);

// The largest of errors[j] / scales[j], where 0 / 0 is 0 and NaN is infinite.
double WorstRatio(const Norms& errors, const Norms& scales);

}  // namespace linalgd::cli
