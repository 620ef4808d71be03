#include "client/cli/residual.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace linalgd::cli {

static_assert(std::numeric_limits<long double>::max_exponent >=
              8 * std::numeric_limits<double>::max_exponent);

Norms ColumnNorms(const HostArray& a, const std::vector<int>& row_exponents) {
  Norms norms(a.shape()[1]);
  const double* next = a.values<double>().data();
  for (int64_t i = 0; i < a.shape()[0]; ++i) {
    const long double weight = row_exponents.empty() ? 1 : std::ldexp(1.0L, row_exponents[i]);
    for (long double& norm : norms) norm += weight * std::abs(*next++);
  }
  return norms;
}

long double MatrixNorm(const HostArray& a) {
  const Norms norms = ColumnNorms(a);
  return norms.empty() ? 0 : *std::max_element(norms.begin(), norms.end());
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
