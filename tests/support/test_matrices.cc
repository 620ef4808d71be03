#include "tests/support/test_matrices.h"

#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/host_arrays.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

Matrix Gaussian(int64_t rows, int64_t columns, uint64_t seed) {
  return Matrix::From(GaussianArray(DType::kF64, {rows, columns}, seed));
}

Matrix Scaled(Matrix a, double factor) {
  for (double& value : a.values) value *= factor;
  return a;
}

// `count` random rows, which are orthonormal in their first `orthonormal_length` elements.
Matrix Directions(int64_t count, int64_t length, int64_t orthonormal_length, uint64_t seed) {
  Matrix rows = Scaled(Gaussian(count, length, seed), 1 / std::sqrt(count));
  // To column-major LAPACK these rows are columns.
  std::vector<double> tau(count);
  LAPACKE_dgeqrf(LAPACK_COL_MAJOR, orthonormal_length, count, rows.values.data(), length,
                 tau.data());
  LAPACKE_dorgqr(LAPACK_COL_MAJOR, orthonormal_length, count, count, rows.values.data(), length,
                 tau.data());
  return rows;
}

// Falls geometrically from 1 to 1 / condition.
double SingularValue(int64_t index, int64_t count, double condition) {
  return count == 1 ? 1 : std::pow(condition, -static_cast<double>(index) / (count - 1));
}

void MirrorLowerTriangle(Matrix& a) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < i; ++j) a(j, i) = a(i, j);
  }
}

// Makes matrices of one shape that share their singular vectors.
class Generator {
 public:
  Generator(bool symmetric, int64_t rows, int64_t columns, uint64_t seed)
      : symmetric_(symmetric),
        steps_(std::min(rows, columns)),
        left_(Directions(steps_, rows, rows, 2 * seed)),
        right_(symmetric ? left_ : Directions(steps_, columns, steps_, 2 * seed + 1)) {}

  Matrix Dense(double condition) const {
    Matrix stretched = right_;
    for (int64_t i = 0; i < steps_; ++i) {
      const double value = SingularValue(i, steps_, condition);
      for (int64_t j = 0; j < stretched.columns; ++j) stretched(i, j) *= value;
    }
    Matrix a(left_.columns, right_.columns);
    AddProduct(1, left_, stretched, a, Side::kTransposed);
    if (symmetric_) MirrorLowerTriangle(a);
    return a;
  }

  // Half of `a` on the sides that are kept, around a diagonal that keeps the condition low.
  Matrix Banded(Matrix a, bool keeps_lower, bool keeps_upper) const {
    for (int64_t i = 0; i < a.rows; ++i) {
      for (int64_t j = 0; j < a.columns; ++j) {
        if (i == j) {
          a(i, j) = std::copysign(SingularValue(i, steps_, 2), a(i, j));
        } else {
          a(i, j) = (i > j ? keeps_lower : keeps_upper) ? a(i, j) / 2 : 0;
        }
      }
    }
    return a;
  }

  Matrix WithZeroColumn(Matrix a, int64_t column) const {
    for (int64_t i = 0; i < a.rows; ++i) {
      a(i, column) = 0;
      if (symmetric_) a(column, i) = 0;
    }
    return a;
  }

 private:
  bool symmetric_;
  int64_t steps_;
  Matrix left_;
  Matrix right_;
};

}  // namespace

const char* Name(MatrixKind kind) {
  constexpr const char* kNames[] = {"diagonal",         "upper triangular",  "lower triangular",
                                    "random",           "zero first column", "zero middle column",
                                    "zero last column", "ill-conditioned",   "nearly singular",
                                    "near underflow",   "near overflow"};
  return kNames[static_cast<int>(kind)];
}

std::vector<TestMatrix> TestMatrices(Method method, DType dtype, int64_t rows, int64_t columns,
                                     uint64_t seed) {
  const bool symmetric = method == Method::kCholesky;
  const Generator generator(symmetric, rows, columns, seed);
  const Matrix random = generator.Dense(2);
  std::vector<TestMatrix> matrices;
  const auto add = [&](MatrixKind kind, const Matrix& a, int64_t info = 0) {
    matrices.push_back(
        {kind, MakeArray(dtype, {rows, columns}, a.values), static_cast<int32_t>(info)});
  };

  add(MatrixKind::kDiagonal, generator.Banded(random, false, false));
  if (!symmetric) {
    add(MatrixKind::kUpperTriangular, generator.Banded(random, false, true));
    add(MatrixKind::kLowerTriangular, generator.Banded(random, true, false));
  }
  add(MatrixKind::kRandom, random);

  const int64_t steps = std::min(rows, columns);
  add(MatrixKind::kZeroFirstColumn, generator.WithZeroColumn(random, 0), 1);
  add(MatrixKind::kZeroMiddleColumn, generator.WithZeroColumn(random, steps / 2), steps / 2 + 1);
  add(MatrixKind::kZeroLastColumn, generator.WithZeroColumn(random, steps - 1), steps);

  const double eps = Epsilon(dtype);
  add(MatrixKind::kIllConditioned, generator.Dense(std::sqrt(0.1 / eps)));
  add(MatrixKind::kNearlySingular, generator.Dense(0.1 / eps));

  const double smallest =
      dtype == DType::kF32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const double tiny = smallest / eps / 4;
  add(MatrixKind::kNearUnderflow, Scaled(random, tiny));
  add(MatrixKind::kNearOverflow, Scaled(random, 1 / tiny));
  return matrices;
}

HostArray RandomMatrices(Method method, DType dtype, const Shape& shape, uint64_t seed) {
  if (method != Method::kCholesky) return GaussianArray(dtype, shape, seed);
  const HostArray roots = GaussianArray(DType::kF64, shape, seed);
  std::vector<double> values;
  for (int64_t i = 0, count = MatrixCount(roots); i < count; ++i) {
    const Matrix root = Matrix::From(roots, i);
    Matrix a = Matrix::Identity(root.rows);
    AddProduct(1.0 / root.rows, root, root, a, Side::kPlain, Side::kTransposed);
    MirrorLowerTriangle(a);
    values.insert(values.end(), a.values.begin(), a.values.end());
  }
  return MakeArray(dtype, shape, values);
}

}  // namespace linalgd::test
