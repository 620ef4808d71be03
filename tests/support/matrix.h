// The arithmetic behind the test matrices and the accuracy ratios.
#pragma once

#include <cstdint>
#include <vector>

#include "core/array/host_array.h"

namespace linalgd::test {

// Row-major doubles.
struct Matrix {
  Matrix(int64_t row_count, int64_t column_count)
      : rows(row_count), columns(column_count), values(rows * columns) {}

  // Matrix `index` of a batch [..., rows, columns] of f32 or f64.
  static Matrix From(const HostArray& batch, int64_t index = 0);
  static Matrix Identity(int64_t order);

  double& operator()(int64_t row, int64_t column) { return values[row * columns + column]; }
  double operator()(int64_t row, int64_t column) const { return values[row * columns + column]; }

  int64_t rows;
  int64_t columns;
  std::vector<double> values;
};

// How many matrices a batch [..., rows, columns] holds.
int64_t MatrixCount(const HostArray& batch);

enum class Side { kPlain, kTransposed };

// c += alpha * a * b, with `a` and `b` transposed as asked.
void AddProduct(double alpha, const Matrix& a, const Matrix& b, Matrix& c,
                Side a_side = Side::kPlain, Side b_side = Side::kPlain);

// The 1-norm of each column, and the largest of those. NaN is passed on.
std::vector<double> ColumnNorms(const Matrix& a);
double Norm1(const Matrix& a);

// The products of batches [..., m, k] and [..., k, n] of one batch shape, computed in f64 and
// rounded to the dtype of `a`.
HostArray Product(const HostArray& a, const HostArray& b);

}  // namespace linalgd::test
