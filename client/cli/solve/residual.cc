#include "client/cli/solve/residual.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace linalgd::cli {

static_assert(std::numeric_limits<long double>::max_exponent >=
              8 * std::numeric_limits<double>::max_exponent);

namespace {

// Sums `term(row)(element)` down each column. The rows count on from one matrix to the next.
template <typename Term>
Norms ColumnSums(const HostArray& a, const Term& term) {
  const int64_t rows = a.shape()[1];
  const int64_t columns = a.shape()[2];
  Norms sums(a.shape()[0] * columns);
  const double* next = a.values<double>().data();
  for (int64_t i = 0; i < a.shape()[0] * rows; ++i) {
    long double* sum = sums.data() + i / rows * columns;
    const auto of = term(i);
    for (int64_t j = 0; j < columns; ++j) sum[j] += of(*next++);
  }
  return sums;
}

}  // namespace

Norms ColumnNorms(const HostArray& a, const std::vector<int>& row_exponents) {
  return ColumnSums(a, [&](int64_t row) {
    const long double weight = row_exponents.empty() ? 1 : std::ldexp(1.0L, row_exponents[row]);
    return [weight](double value) { return weight * std::abs(value); };
  });
}

Norms ColumnLengths(const HostArray& a) {
  Norms lengths =
      ColumnSums(a, [](int64_t) { return [](long double value) { return value * value; }; });
  for (long double& length : lengths) length = std::sqrt(length);
  return lengths;
}

Norms RowLengths(const HostArray& a) {
  const int64_t columns = a.shape()[2];
  Norms lengths(a.shape()[0] * a.shape()[1]);
  for (int64_t i = 0; i < std::ssize(lengths); ++i) {
    for (const long double value : a.values<double>().subspan(i * columns, columns)) {
      lengths[i] += value * value;
    }
    lengths[i] = std::sqrt(lengths[i]);
  }
  return lengths;
}

Norms LargestOfEach(const Norms& norms, int64_t count) {
  Norms largest(count);
  const size_t each = norms.size() / count;
  for (size_t i = 0; i < norms.size(); ++i)
    largest[i / each] = std::max(largest[i / each], norms[i]);
  return largest;
}

double WorstRatio(const Norms& errors, const Norms& scales) {
  double worst = 0;
  for (size_t j = 0; j < errors.size(); ++j) {
    const double ratio = errors[j] == 0 ? 0 : errors[j] / scales[j];
    worst = std::isnan(ratio) ? std::numeric_limits<double>::infinity() : std::max(worst, ratio);
  }
  return worst;
}

}  // namespace linalgd::cli
