#include "tests/support/ratios.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "tests/support/host_arrays.h"
#include "tests/support/matrix.h"

namespace linalgd::test {
namespace {

constexpr double kWrong = std::numeric_limits<double>::infinity();

int64_t Rows(const HostArray& a) { return a.shape()[a.shape().size() - 2]; }

// Whether `part` holds one matrix of `rows` x `columns` for each of `a`, in the same dtype.
bool Fits(const HostArray& a, const HostArray& part, int64_t rows, int64_t columns) {
  return part.dtype() == a.dtype() &&
         part.shape() == Concat(DropLast(a.shape(), 2), {rows, columns});
}

// Divides in an order that stays in range when `norm` is close to underflow or overflow.
double Ratio(double error, double norm, double unit) {
  if (error == 0) return 0;
  return std::isfinite(error) && std::isfinite(norm) ? error / norm / unit : kWrong;
}

double WorstMatrix(const HostArray& a, const std::function<double(int64_t)>& ratio) {
  double worst = 0;
  for (int64_t i = 0, count = MatrixCount(a); i < count; ++i) worst = std::max(worst, ratio(i));
  return worst;
}

double WorstColumn(const Matrix& errors, double norm, const Matrix& references, double unit) {
  const std::vector<double> error_norms = ColumnNorms(errors);
  const std::vector<double> reference_norms = ColumnNorms(references);
  double worst = 0;
  for (int64_t j = 0; j < errors.columns; ++j) {
    worst = std::max(worst, Ratio(Ratio(error_norms[j], norm, 1), reference_norms[j], unit));
  }
  return worst;
}

// Whether `holds(element, column - row)` for every element.
template <typename Predicate>
bool Everywhere(const Matrix& a, Predicate holds) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) {
      if (!holds(a(i, j), j - i)) return false;
    }
  }
  return true;
}

bool IsUpper(const Matrix& a) {
  return Everywhere(a, [](double value, int64_t band) { return band >= 0 || value == 0; });
}

bool FitsSystem(const HostArray& a, const HostArray& x, const HostArray& b) {
  const int64_t sides = b.shape().back();
  return Fits(a, x, a.shape().back(), sides) && Fits(a, b, Rows(a), sides);
}

// Of A = left diag(values) right. `in_order` gets the values of one matrix.
double SpectralRatio(const HostArray& a, const HostArray& left, const HostArray& values,
                     const HostArray& right, const auto& in_order) {
  const int64_t m = Rows(a);
  const int64_t n = a.shape().back();
  const int64_t k = std::min(m, n);
  if (!Fits(a, left, m, k) || !Fits(a, right, k, n) || values.dtype() != a.dtype() ||
      values.shape() != Concat(DropLast(a.shape(), 2), {k})) {
    return kWrong;
  }
  const double eps = Epsilon(a.dtype());
  const std::vector<double> all = values.ToDoubles();
  return WorstMatrix(a, [&](int64_t index) {
    const auto own = all.begin() + index * k;
    if (!in_order(own, own + k)) return kWrong;
    Matrix u = Matrix::From(left, index);
    const Matrix vh = Matrix::From(right, index);
    Matrix u_error = Matrix::Identity(k);
    Matrix v_error = Matrix::Identity(k);
    AddProduct(-1, u, u, u_error, Side::kTransposed);
    AddProduct(-1, vh, vh, v_error, Side::kPlain, Side::kTransposed);
    for (int64_t i = 0; i < m * k; ++i) u.values[i] *= own[i % k];
    Matrix error = Matrix::From(a, index);
    const double norm = Norm1(error);
    AddProduct(-1, u, vh, error);
    return std::max({Ratio(Norm1(error), norm, std::max(m, n) * eps),
                     Ratio(Norm1(u_error), 1, m * eps), Ratio(Norm1(v_error), 1, n * eps)});
  });
}

}  // namespace

double Epsilon(DType dtype) { return dtype.epsilon(); }

double LuRatio(const HostArray& a, const HostArray& l, const HostArray& u, const HostArray& p) {
  const int64_t n = Rows(a);
  if (!Fits(a, l, n, n) || !Fits(a, u, n, n) || p.shape() != DropLast(a.shape(), 1)) return kWrong;
  const double eps = Epsilon(a.dtype());
  // A product with a rounded reciprocal of the pivot may pass 1 by a little.
  const auto is_unit_lower = [&](double value, int64_t band) {
    return band < 0 ? std::abs(value) <= 1 + 8 * eps : value == (band == 0 ? 1 : 0);
  };
  const std::vector<double> sources = p.ToDoubles();
  return WorstMatrix(a, [&](int64_t index) {
    const Matrix matrix = Matrix::From(a, index);
    const Matrix lower = Matrix::From(l, index);
    const Matrix upper = Matrix::From(u, index);
    if (!Everywhere(lower, is_unit_lower) || !IsUpper(upper)) return kWrong;
    Matrix error(n, n);
    std::vector<bool> taken(n);
    for (int64_t i = 0; i < n; ++i) {
      const auto source = static_cast<int64_t>(sources[index * n + i]);
      if (source < 0 || source >= n || taken[source]) return kWrong;
      taken[source] = true;
      std::copy_n(&matrix.values[source * n], n, &error(i, 0));
    }
    AddProduct(-1, lower, upper, error);
    return Ratio(Norm1(error), Norm1(matrix), n * eps);
  });
}

double CholeskyRatio(const HostArray& a, const HostArray& l) {
  const int64_t n = Rows(a);
  if (!Fits(a, l, n, n)) return kWrong;
  const auto is_lower = [](double value, int64_t band) {
    return band < 0 || (band == 0 ? value > 0 : value == 0);
  };
  return WorstMatrix(a, [&](int64_t index) {
    const Matrix lower = Matrix::From(l, index);
    if (!Everywhere(lower, is_lower)) return kWrong;
    Matrix error = Matrix::From(a, index);
    const double norm = Norm1(error);
    AddProduct(-1, lower, lower, error, Side::kPlain, Side::kTransposed);
    return Ratio(Norm1(error), norm, n * Epsilon(a.dtype()));
  });
}

double QrRatio(const HostArray& a, const HostArray& q, const HostArray& r) {
  const int64_t steps = std::min(Rows(a), a.shape().back());
  if (!Fits(a, q, Rows(a), steps) || !Fits(a, r, steps, a.shape().back())) return kWrong;
  const double unit = Rows(a) * Epsilon(a.dtype());
  return WorstMatrix(a, [&](int64_t index) {
    const Matrix matrix = Matrix::From(a, index);
    const Matrix basis = Matrix::From(q, index);
    Matrix error = Matrix::From(r, index);
    if (!IsUpper(error)) return kWrong;
    AddProduct(-1, basis, matrix, error, Side::kTransposed);
    Matrix skew = Matrix::Identity(steps);
    AddProduct(-1, basis, basis, skew, Side::kTransposed);
    return std::max(Ratio(Norm1(error), Norm1(matrix), unit), Ratio(Norm1(skew), 1, unit));
  });
}

double EighRatio(const HostArray& a, const HostArray& w, const HostArray& v) {
  if (!Fits(a, v, Rows(a), Rows(a))) return kWrong;
  return SpectralRatio(a, v, w, Transposed(v),
                       [](auto first, auto end) { return std::is_sorted(first, end); });
}

double SvdRatio(const HostArray& a, const HostArray& u, const HostArray& s, const HostArray& vh) {
  return SpectralRatio(a, u, s, vh, [](auto first, auto end) {
    return std::is_sorted(first, end, std::greater()) && end[-1] >= 0;
  });
}

double SolveRatio(const HostArray& a, const HostArray& x, const HostArray& b) {
  if (!FitsSystem(a, x, b)) return kWrong;
  return WorstMatrix(a, [&](int64_t index) {
    const Matrix matrix = Matrix::From(a, index);
    const Matrix solution = Matrix::From(x, index);
    Matrix residual = Matrix::From(b, index);
    AddProduct(-1, matrix, solution, residual);
    return WorstColumn(residual, Norm1(matrix), solution, Epsilon(a.dtype()));
  });
}

double LeastSquaresRatio(const HostArray& a, const HostArray& x, const HostArray& b) {
  if (!FitsSystem(a, x, b)) return kWrong;
  return WorstMatrix(a, [&](int64_t index) {
    Matrix matrix = Matrix::From(a, index);
    const Matrix sides = Matrix::From(b, index);
    Matrix residual = sides;
    AddProduct(-1, matrix, Matrix::From(x, index), residual);
    // Dividing by |A| first keeps the next product in range.
    const double norm = Norm1(matrix);
    for (double& value : matrix.values) value /= norm;
    Matrix gradient(matrix.columns, sides.columns);
    AddProduct(1, matrix, residual, gradient, Side::kTransposed);
    return WorstColumn(gradient, 1, sides, matrix.rows * Epsilon(a.dtype()));
  });
}

}  // namespace linalgd::test
