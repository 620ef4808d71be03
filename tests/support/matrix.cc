#include "tests/support/matrix.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "tests/support/host_arrays.h"

namespace linalgd::test {

Matrix Matrix::From(const HostArray& batch, int64_t index) {
  Matrix matrix(batch.shape()[batch.shape().size() - 2], batch.shape().back());
  const int64_t size = std::ssize(matrix.values);
  if (batch.dtype() == DType::kF32) {
    std::copy_n(batch.values<float>().begin() + index * size, size, matrix.values.begin());
  } else {
    std::copy_n(batch.values<double>().begin() + index * size, size, matrix.values.begin());
  }
  return matrix;
}

Matrix Matrix::Identity(int64_t order) {
  Matrix identity(order, order);
  for (int64_t i = 0; i < order; ++i) identity(i, i) = 1;
  return identity;
}

int64_t MatrixCount(const HostArray& batch) { return ElementCount(DropLast(batch.shape(), 2)); }

void AddProduct(double alpha, const Matrix& a, const Matrix& b, Matrix& c, Side a_side,
                Side b_side) {
  if (a.values.empty() || b.values.empty()) return;
  const auto flag = [](Side side) { return side == Side::kPlain ? CblasNoTrans : CblasTrans; };
  cblas_dgemm(CblasRowMajor, flag(a_side), flag(b_side), c.rows, c.columns,
              a_side == Side::kPlain ? a.columns : a.rows, alpha, a.values.data(), a.columns,
              b.values.data(), b.columns, 1, c.values.data(), c.columns);
}

std::vector<double> ColumnNorms(const Matrix& a) {
  std::vector<double> norms(a.columns);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) norms[j] += std::abs(a(i, j));
  }
  return norms;
}

double Norm1(const Matrix& a) {
  double largest = 0;
  for (const double norm : ColumnNorms(a)) {
    if (std::isnan(norm)) return norm;
    largest = std::max(largest, norm);
  }
  return largest;
}

HostArray Product(const HostArray& a, const HostArray& b) {
  std::vector<double> values;
  for (int64_t i = 0; i < MatrixCount(a); ++i) {
    const Matrix left = Matrix::From(a, i);
    Matrix product(left.rows, b.shape().back());
    AddProduct(1, left, Matrix::From(b, i), product);
    values.insert(values.end(), product.values.begin(), product.values.end());
  }
  return MakeArray(a.dtype(), Concat(DropLast(a.shape(), 1), {b.shape().back()}), values);
}

}  // namespace linalgd::test
