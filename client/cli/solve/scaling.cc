#include "client/cli/solve/scaling.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace linalgd::cli {
namespace {

// Sizes are binary exponents, which no scaling can overflow. This one stands for zero.
constexpr int kZero = std::numeric_limits<int>::min();
// Rows or columns count as uneven if their sizes differ by more than this: a factor of 8 to 16.
constexpr int kEvenSpread = 3;

int SizeOf(double value, int shift = 0) { return value == 0 ? kZero : std::ilogb(value) + shift; }

// One matrix of a batch.
struct Matrix {
  Matrix(const HostArray& batch, int64_t index)
      : rows(batch.shape()[1]),
        columns(batch.shape()[2]),
        values(batch.values<double>().subspan(index * rows * columns, rows * columns)) {}

  int64_t rows;
  int64_t columns;
  absl::Span<const double> values;
};

std::vector<int> RowSizes(const Matrix& a) {
  std::vector<int> sizes;
  sizes.reserve(a.rows);
  for (int64_t i = 0; i < a.rows; ++i) {
    double largest = 0;
    for (const double value : a.values.subspan(i * a.columns, a.columns)) {
      largest = std::max(largest, std::abs(value));
    }
    sizes.push_back(SizeOf(largest));
  }
  return sizes;
}

// The size of each column after the rows are scaled by `rows`.
std::vector<int> ColumnSizes(const Matrix& a, absl::Span<const int> rows) {
  std::vector<int> sizes(a.columns, kZero);
  const double* next = a.values.data();
  for (const int shift : rows) {
    for (int& size : sizes) size = std::max(size, SizeOf(*next++, shift));
  }
  return sizes;
}

// The exponents that scale each of `sizes` to 1. If the sizes are close together, or without
// `each`, all get the exponent that does so for the largest.
std::vector<int> NormalizingExponents(std::vector<int> sizes, bool each = true) {
  int largest = kZero;
  for (const int size : sizes) largest = std::max(largest, size);
  if (largest == kZero) largest = 0;
  std::replace(sizes.begin(), sizes.end(), kZero, largest);
  const bool uneven = each && std::any_of(sizes.begin(), sizes.end(),
                                          [&](int size) { return largest - size > kEvenSpread; });
  for (int& size : sizes) size = uneven ? -size : -largest;
  return sizes;
}

Scaling ScalingOf(const Matrix& a, Method method) {
  switch (method) {
    case Method::kCholesky: {
      std::vector<int> roots(a.rows);
      for (int64_t i = 0; i < a.rows; ++i) {
        roots[i] = SizeOf(std::sqrt(std::abs(a.values[i * a.rows + i])));
      }
      const std::vector<int> exponents = NormalizingExponents(std::move(roots));
      return {exponents, exponents};
    }
    case Method::kLu:
    case Method::kQr: {
      const std::vector<int> rows = NormalizingExponents(RowSizes(a), a.rows <= a.columns);
      return {rows, NormalizingExponents(ColumnSizes(a, rows), a.rows >= a.columns)};
    }
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      return {NormalizingExponents(RowSizes(a), /*each=*/false), std::vector<int>(a.columns)};
  }
  std::abort();
}

}  // namespace

bool Scaling::IsUneven(int64_t count) const {
  const auto varies = [count](const std::vector<int>& exponents) {
    const size_t each = exponents.size() / count;
    for (size_t i = 0; i < exponents.size(); ++i) {
      if (exponents[i] != exponents[i / each * each]) return true;
    }
    return false;
  };
  return varies(rows) || varies(columns);
}

Scaling Scaling::Inverse() const {
  Scaling inverse = *this;
  for (int& exponent : inverse.rows) exponent = -exponent;
  for (int& exponent : inverse.columns) exponent = -exponent;
  return inverse;
}

Scaling ChooseScaling(const HostArray& a, Method method) {
  Scaling all;
  for (int64_t item = 0; item < a.shape()[0]; ++item) {
    const Scaling one = ScalingOf({a, item}, method);
    all.rows.insert(all.rows.end(), one.rows.begin(), one.rows.end());
    all.columns.insert(all.columns.end(), one.columns.begin(), one.columns.end());
  }
  return all;
}

Scaling ChooseRhsScaling(const HostArray& b, const std::vector<int>& rows, DType dtype) {
  // Leaves room for a solution 1 / eps^2 times as large. Going lower than needed would push the
  // small elements of a column out of range.
  const int ceiling = VisitReal(dtype, []<typename T>(T) {
    return std::numeric_limits<T>::max_exponent - 1 - 2 * std::numeric_limits<T>::digits;
  });
  std::vector<int> columns;
  const int64_t m = b.shape()[1];
  for (int64_t item = 0; item < b.shape()[0]; ++item) {
    for (const int size : ColumnSizes({b, item}, absl::MakeSpan(rows).subspan(item * m, m))) {
      columns.push_back(size == kZero ? 0 : std::clamp(size, 0, ceiling) - size);
    }
  }
  return {rows, columns};
}

HostArray Scaled(HostArray a, const Scaling& scaling) {
  double* next = a.values<double>().data();
  const int64_t m = a.shape()[1];
  const int64_t n = a.shape()[2];
  for (int64_t i = 0; i < std::ssize(scaling.rows); ++i) {
    for (const int column : absl::MakeSpan(scaling.columns).subspan(i / m * n, n)) {
      if (*next != 0) *next = std::ldexp(*next, scaling.rows[i] + column);
      ++next;
    }
  }
  return a;
}

}  // namespace linalgd::cli
