#include "client/cli/solve/accuracy.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

constexpr int64_t kProbes = 8;
// Up to this order the identity costs no more than twice as much as the probes.
constexpr int64_t kLargestExactOrder = 16;
// A step of refinement leaves about condition * eps of an error, and all of one in the null space.
// Rounding can hide that from one probe, about once in ten times.
constexpr double kLargestRemainder = 0.25;

// [rows, kProbes], whose product with a matrix has rows about as long as the matrix's.
absl::StatusOr<Array> RandomProbes(Session& session, int64_t rows) {
  LINALGD_ASSIGN_OR_RETURN(HostArray probes, HostArray::Zeros(DType::kF64, {rows, kProbes}));
  std::mt19937_64 generator(static_cast<uint64_t>(rows));
  std::normal_distribution<double> normal(0, 1 / std::sqrt(static_cast<double>(kProbes)));
  for (double& value : probes.values<double>()) value = normal(generator);
  return session.AsArray(probes);
}

absl::StatusOr<Array> Probes(Session& session, int64_t rows) {
  return rows <= kLargestExactOrder ? session.Eye(rows) : RandomProbes(session, rows);
}

// `z` less what the factors recover of it from A z, or from A^T z for a wide matrix.
absl::StatusOr<Array> Remainder(const ScaledMatrix& matrix, const ArrayView& z) {
  ArrayView a = matrix.values;
  if (matrix.transposed) {
    LINALGD_ASSIGN_OR_RETURN(a, a.Transpose());
  }
  LINALGD_ASSIGN_OR_RETURN(const Array image, Matmul(a, z));
  LINALGD_ASSIGN_OR_RETURN(const Array recovered,
                           matrix.Solve(image, {.transpose = matrix.transposed}));
  return Map(MapKind::kSubtract, z, recovered);
}

absl::StatusOr<Norms> Measure(Norms (&lengths)(const HostArray&), const ArrayView& array) {
  LINALGD_ASSIGN_OR_RETURN(const HostArray values, array.Read());
  return lengths(values);
}

// The 2-norms of the rows of each pseudo-inverse.
absl::StatusOr<Norms> InverseRowLengths(Session& session, const ScaledMatrix& matrix) {
  // Q changes no length.
  const bool by_r = matrix.method() == Method::kQr && !matrix.transposed;
  LINALGD_ASSIGN_OR_RETURN(const Array probes,
                           Probes(session, by_r ? matrix.columns() : matrix.rows()));
  SolveOptions options;
  if (by_r) options.factor = Part::kR;
  LINALGD_ASSIGN_OR_RETURN(const Array images, matrix.Solve(probes, options));
  return Measure(RowLengths, images);
}

// The same of (A^T A)^-1, where the residual can be more than rounding; or else zeros.
absl::StatusOr<Norms> NormalInverseRowLengths(Session& session, const ScaledMatrix& matrix) {
  if (matrix.rows() <= matrix.columns() && !RowOf(matrix.method()).spectral) {
    return Norms(matrix.count() * matrix.columns());
  }
  LINALGD_ASSIGN_OR_RETURN(const Array probes, Probes(session, matrix.columns()));
  LINALGD_ASSIGN_OR_RETURN(const Array images, matrix.SolveNormal(probes));
  return Measure(RowLengths, images);
}

int DigitsOf(double relative_error, DType dtype) {
  return static_cast<int>(-std::log10(std::clamp(relative_error, dtype.epsilon(), 1.0)));
}

}  // namespace

absl::StatusOr<std::optional<int64_t>> FindDependent(Session& session, const ScaledMatrix& matrix,
                                                     const std::vector<double>& conditions) {
  // More than the factors can be off by.
  const double error = 64 * std::max(matrix.rows(), matrix.columns()) * matrix.dtype().epsilon();
  if (std::ranges::max(conditions) * error < 1) return std::nullopt;

  LINALGD_ASSIGN_OR_RETURN(const Array probes,
                           RandomProbes(session, std::min(matrix.rows(), matrix.columns())));
  // The first step leaves little but the null space, and the second shows whether that stays.
  LINALGD_ASSIGN_OR_RETURN(const Array first, Remainder(matrix, probes));
  LINALGD_ASSIGN_OR_RETURN(const Array second, Remainder(matrix, first));
  LINALGD_ASSIGN_OR_RETURN(const Norms before, Measure(ColumnLengths, first));
  LINALGD_ASSIGN_OR_RETURN(const Norms after, Measure(ColumnLengths, second));
  for (int64_t i = 0; i < std::ssize(after); ++i) {
    if (!(after[i] <= kLargestRemainder * before[i])) return i / kProbes;
  }
  return std::nullopt;
}

absl::StatusOr<Digits> EstimateDigits(Session& session, const ScaledMatrix& matrix,
                                      const ScaledSolution& solution) {
  LINALGD_ASSIGN_OR_RETURN(const Norms inverse, InverseRowLengths(session, matrix));
  LINALGD_ASSIGN_OR_RETURN(const Norms normal_inverse, NormalInverseRowLengths(session, matrix));
  const Norms y_lengths = ColumnLengths(solution.y);
  const int64_t n = matrix.columns();
  const int64_t k = solution.y.shape()[2];
  const absl::Span<const double> y = solution.y.values<double>();

  double worst = 0;
  double worst_of_largest = 0;
  for (int64_t side = 0; side < matrix.count() * k; ++side) {
    const int64_t item = side / k;
    const long double norm = matrix.longest_columns[item];
    long double largest = 0;
    double error_of_largest = 0;
    for (int64_t i = item * n; i < (item + 1) * n; ++i) {
      const double other_part = solution.paired ? y[(i ^ 1) * k + side % k] : 0;
      const long double size = std::hypot(y[i * k + side % k], other_part);
      if (size == 0) continue;
      const long double gain = inverse[i] * (solution.rhs_lengths[side] + norm * y_lengths[side]) +
                               normal_inverse[i] * norm * solution.residual_lengths[side] +
                               solution.null_space_conditions[item] * y_lengths[side];
      const double error = std::isnan(gain) ? std::numeric_limits<double>::infinity()
                                            : solution.backward_error * gain / size;
      worst = std::max(worst, error);
      if (const long double given = std::ldexp(size, matrix.scaling.columns[i]); given > largest) {
        largest = given;
        error_of_largest = error;
      }
    }
    worst_of_largest = std::max(worst_of_largest, error_of_largest);
  }
  return Digits{DigitsOf(worst, matrix.dtype()), DigitsOf(worst_of_largest, matrix.dtype())};
}

}  // namespace linalgd::cli
