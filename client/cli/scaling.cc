#include "client/cli/scaling.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>

namespace linalgd::cli {
namespace {

// Sizes are binary exponents, which no scaling can overflow. This one stands for zero.
constexpr int kZero = std::numeric_limits<int>::min();
// Rows or columns count as uneven if their sizes differ by more than this: a factor of 8 to 16.
constexpr int kEvenSpread = 3;

int SizeOf(double value, int shift = 0) { return value == 0 ? kZero : std::ilogb(value) + shift; }

std::vector<int> RowSizes(const HostArray& a) {
  const int64_t columns = a.shape()[1];
  std::vector<int> sizes;
  sizes.reserve(a.shape()[0]);
  for (int64_t i = 0; i < a.shape()[0]; ++i) {
    double largest = 0;
    for (const double value : a.values<double>().subspan(i * columns, columns)) {
      largest = std::max(largest, std::abs(value));
    }
    sizes.push_back(SizeOf(largest));
  }
  return sizes;
}

// The size of each column after the rows are scaled by `rows`.
std::vector<int> ColumnSizes(const HostArray& a, const std::vector<int>& rows) {
  std::vector<int> sizes(a.shape()[1], kZero);
  const double* next = a.values<double>().data();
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

}  // namespace

bool Scaling::IsUneven() const {
  const auto varies = [](const std::vector<int>& exponents) {
    return std::adjacent_find(exponents.begin(), exponents.end(), std::not_equal_to()) !=
           exponents.end();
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
  const int64_t n = a.shape()[1];
  switch (method) {
    case Method::kCholesky: {
      std::vector<int> roots(n);
      for (int64_t i = 0; i < n; ++i) {
        roots[i] = SizeOf(std::sqrt(std::abs(a.values<double>()[i * n + i])));
      }
      const std::vector<int> exponents = NormalizingExponents(std::move(roots));
      return {exponents, exponents};
    }
    case Method::kLu:
    case Method::kQr: {
      const std::vector<int> rows = NormalizingExponents(RowSizes(a), /*each=*/a.shape()[0] == n);
      return {rows, NormalizingExponents(ColumnSizes(a, rows))};
    }
    case Method::kEigh:
    case Method::kSvd:
      // Scaling would change which solution has the least norm.
      return {std::vector<int>(a.shape()[0]), std::vector<int>(n)};
  }
  std::abort();
}

Scaling ChooseRhsScaling(const HostArray& b, const std::vector<int>& rows, DType dtype) {
  // Leaves room for a solution 1 / eps^2 times as large. Going lower than needed would push the
  // small elements of a column out of range.
  const int ceiling = VisitReal(dtype, []<typename T>(T) {
    return std::numeric_limits<T>::max_exponent - 1 - 2 * std::numeric_limits<T>::digits;
  });
  std::vector<int> columns = ColumnSizes(b, rows);
  for (int& size : columns) size = size == kZero ? 0 : std::clamp(size, 0, ceiling) - size;
  return {rows, columns};
}

HostArray Scaled(HostArray a, const Scaling& scaling) {
  double* next = a.values<double>().data();
  for (const int row : scaling.rows) {
    for (const int column : scaling.columns) {
      if (*next != 0) *next = std::ldexp(*next, row + column);
      ++next;
    }
  }
  return a;
}

}  // namespace linalgd::cli
