#include "tests/conformance/factor_checks.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::test {

std::vector<Part> PartsOf(Method method) {
  return {RowOf(method).parts.begin(), RowOf(method).parts.end()};
}

std::vector<HostArray> ExtractParts(const Factorization& f) {
  std::vector<HostArray> parts;
  for (const Part part : PartsOf(f.method())) {
    parts.push_back(Download(f.Extract(part, /*allow_failed=*/true)));
  }
  return parts;
}

double FactorRatio(Method method, const HostArray& a, const std::vector<HostArray>& parts) {
  switch (method) {
    case Method::kLu:
      return LuRatio(a, parts[0], parts[1], parts[2]);
    case Method::kCholesky:
      return CholeskyRatio(a, parts[0]);
    case Method::kQr:
      return QrRatio(a, parts[0], parts[1]);
    case Method::kEigh:
      return EighRatio(a, parts[0], parts[1]);
    case Method::kSvd:
      return SvdRatio(a, parts[0], parts[1], parts[2]);
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  return INFINITY;
}

bool IsAllNan(const HostArray& array) {
  return std::ranges::all_of(array.ToDoubles(), [](double value) { return std::isnan(value); });
}

HostArray MethodTest::Regular(const Shape& shape, uint64_t seed) {
  if (method() == Method::kCholesky) return RandomMatrices(method(), dtype(), shape, seed);
  // Noise, and a heavy element in each row and column at places that differ between matrices.
  const HostArray noise = GaussianArray(DType::kF64, shape, seed);
  const int64_t n = shape.back();
  std::vector<double> values = noise.ToDoubles();
  std::vector<int64_t> columns(n);
  for (int64_t i = 0; i < n; ++i) columns[i] = i;
  std::mt19937_64 engine(seed);
  for (int64_t matrix = 0, count = MatrixCount(noise); matrix < count; ++matrix) {
    std::shuffle(columns.begin(), columns.end(), engine);
    for (int64_t i = 0; i < n; ++i) {
      double& heavy = values[(matrix * n + i) * n + columns[i]];
      heavy += std::copysign(4 * std::sqrt(n), heavy);
    }
  }
  return MakeArray(dtype(), shape, values);
}

}  // namespace linalgd::test
