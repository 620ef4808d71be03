#include "tests/support/spectra.h"

#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "tests/support/host_arrays.h"
#include "tests/support/matrix.h"

namespace linalgd::test {
namespace {

Matrix Gaussian(int64_t rows, int64_t columns, uint64_t seed) {
  return Matrix::From(GaussianArray(DType::kF64, {rows, columns}, seed));
}

Matrix Orthonormal(int rows, int columns, uint64_t seed) {
  Matrix q = Gaussian(rows, columns, seed);
  std::vector<double> tau(columns);
  LAPACKE_dgeqrf(LAPACK_ROW_MAJOR, rows, columns, q.values.data(), columns, tau.data());
  LAPACKE_dorgqr(LAPACK_ROW_MAJOR, rows, columns, columns, q.values.data(), columns, tau.data());
  return q;
}

}  // namespace

std::vector<HardMatrix> HardMatrices(Method method, DType dtype, int64_t rows, int64_t columns,
                                     uint64_t seed) {
  const bool symmetric = method == Method::kEigh;
  const int64_t k = std::min(rows, columns);
  const double eps = 2 * dtype.epsilon();
  const Matrix g = Gaussian(rows, columns, seed);
  const Matrix left = Orthonormal(rows, k, seed + 1);
  const Matrix right = symmetric ? left : Orthonormal(columns, k, seed + 2);
  // From 0 at the first index to 1 at the last.
  const auto along = [](int64_t i, int64_t count) { return count == 1 ? 0.0 : i / (count - 1.0); };

  std::vector<HardMatrix> matrices;
  const auto add = [&](const char* name, const std::function<double(int64_t, int64_t)>& element) {
    Matrix a(rows, columns);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j)
        a(i, j) = symmetric && j > i ? element(j, i) : element(i, j);
    }
    matrices.push_back({name, MakeArray(dtype, {rows, columns}, a.values)});
  };
  const auto with_values = [&](const char* name, const std::function<double(int64_t)>& value) {
    Matrix scaled = left;
    for (int64_t j = 0; j < k; ++j) {
      const double factor = symmetric && j % 3 == 1 ? -value(j) : value(j);
      for (int64_t i = 0; i < rows; ++i) scaled(i, j) *= factor;
    }
    Matrix a(rows, columns);
    AddProduct(1, scaled, right, a, Side::kPlain, Side::kTransposed);
    add(name, a);
  };

  add("Gaussian", g);
  with_values("evenly spaced", [&](int64_t j) { return 1 - along(j, k) * (1 - eps); });
  with_values("geometric", [&](int64_t j) { return std::pow(eps, along(j, k)); });
  with_values("clustered at 1", [&](int64_t j) { return j < k - 1 ? 1 + j % 5 * eps : eps; });
  with_values("clustered at eps", [&](int64_t j) { return j == 0 ? 1 : eps; });
  with_values("repeated", [&](int64_t j) { return 1 + j % 2; });
  with_values("rank 1", [&](int64_t j) { return j == 0; });
  with_values("rank n - 1", [&](int64_t j) { return j < k - 1; });
  add("zeros", [](int64_t, int64_t) { return 0; });
  add("ones", [](int64_t, int64_t) { return 1; });
  add("nearly the identity", [&](int64_t i, int64_t j) { return (i == j) + 3 * eps * g(i, j); });
  add("shift", [](int64_t i, int64_t j) { return i == j + 1; });
  add("Wilkinson", [&](int64_t i, int64_t j) {
    return i == j ? std::abs(i - (k - 1) / 2.0) : std::abs(i - j) == 1;
  });
  const auto grade = [&](int64_t i, int64_t count) { return std::pow(eps, 2 * along(i, count)); };
  add("graded rows", [&](int64_t i, int64_t j) { return g(i, j) * grade(i, rows); });
  add("graded columns", [&](int64_t i, int64_t j) { return g(i, j) * grade(j, columns); });
  add("graded upwards", [&](int64_t i, int64_t j) {
    return g(i, j) * grade(rows - 1 - i, rows) * grade(columns - 1 - j, columns);
  });
  const auto [least, most] = VisitReal(dtype, []<typename T>(T) {
    return std::pair<double, double>(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  });
  add("near underflow", [&, tiny = least / eps](int64_t i, int64_t j) { return g(i, j) * tiny; });
  add("near overflow",
      [&, huge = most / 32 / (rows + columns)](int64_t i, int64_t j) { return g(i, j) * huge; });
  return matrices;
}

}  // namespace linalgd::test
