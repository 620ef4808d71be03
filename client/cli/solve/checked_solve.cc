#include "client/cli/solve/checked_solve.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/console.h"
#include "client/cli/diagnosis.h"
#include "client/cli/operands.h"
#include "client/cli/solve/embedding.h"
#include "client/cli/solve/residual.h"
#include "client/cli/solve/scaled_matrix.h"
#include "client/cli/solve/scaling.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

// LAPACK's threshold for a ratio, and one below which refinement has nothing left to gain.
constexpr double kBadRatio = 30;
constexpr double kGoodRatio = 2;
constexpr int kMaxRefinements = 5;
// Polishing a fit takes a pass over A on this host for each right-hand side. It adds an error of
// (condition * eps)^2.
constexpr int64_t kMostSidesToPolish = 8;
constexpr double kLargestErrorToPolish = 1e-3;

absl::StatusOr<ScaledMatrix> Factorize(Session& session, const Problem& problem, Method method) {
  FactorizeOptions options;
  if (method == Method::kQr && problem.force) options.tolerance = 0;
  LINALGD_ASSIGN_OR_RETURN(ScaledMatrix matrix, ScaledMatrix::Factorize(session, problem.a, method,
                                                                        problem.dtype, options));
  for (int32_t& step : matrix.info) {
    if (problem.embedded && step > 0) step = (step + 1) / 2;
  }
  return matrix;
}

absl::Status CheckOutcome(const ScaledMatrix& matrix) {
  // Scaled to a diagonal near 1, only an indefinite matrix has elements that can overflow.
  if (matrix.method() == Method::kCholesky && matrix.count() == 1 && matrix.info[0] < 0) {
    return FailedPrecondition("not positive definite");
  }
  return CheckInfo(matrix.method(), matrix.info, matrix.transposed ? "row" : "column");
}

absl::StatusOr<ScaledMatrix> FactorizeByBestMethod(Session& session, const Problem& problem) {
  const double eps = problem.dtype.epsilon();
  if (problem.method && !problem.embedded && NeedsSymmetry(*problem.method)) {
    LINALGD_RETURN_IF_ERROR(
        WithContext(problem.name, CheckSymmetric(problem.a, *problem.method, eps)));
  }
  if (problem.method) return Factorize(session, problem, *problem.method);
  if (problem.a.shape()[1] != problem.a.shape()[2]) return Factorize(session, problem, Method::kQr);
  if (CheckSymmetric(problem.a, Method::kCholesky, eps).ok()) {
    LINALGD_ASSIGN_OR_RETURN(ScaledMatrix matrix, Factorize(session, problem, Method::kCholesky));
    if (CheckOutcome(matrix).ok()) return matrix;
    PrintMessage(problem.name +
                 ": symmetric but not positive definite, so lu takes over from cholesky");
  }
  return Factorize(session, problem, Method::kLu);
}

absl::Span<double> ItemOf(HostArray& batch, int64_t index) {
  const int64_t size = batch.shape()[1] * batch.shape()[2];
  return batch.values<double>().subspan(index * size, size);
}

// Puts I x = 0 in place of each system whose `info` is not 0, so that the others can be checked.
void ReplaceFailed(const std::vector<int32_t>& info, Problem& problem) {
  const int64_t n = problem.a.shape()[2];
  for (int64_t item = 0; item < std::ssize(info); ++item) {
    if (info[item] == 0) continue;
    const absl::Span<double> a = ItemOf(problem.a, item);
    for (int64_t i = 0; i < std::ssize(a); ++i) a[i] = i / n == i % n ? 1 : 0;
    std::ranges::fill(ItemOf(problem.b, item), 0);
  }
}

// Solves (R A C) y = R b S for x = C y / S, where R, C and S are diagonal powers of two.
class Refiner {
 public:
  struct Step {
    HostArray x;
    // The scaled forms of exactly this x, and of its residual.
    Array y;
    Array r;
    Norms residual_lengths;
    double residual;
    double ratio;
  };

  Refiner(Session& session, const Problem& problem, const ScaledMatrix& matrix)
      : session_(session),
        problem_(problem),
        matrix_(matrix),
        sides_(problem.b.shape()[2]),
        norms_(LargestOfEach(ColumnNorms(problem.a), matrix.count())),
        rhs_scaling_(ChooseRhsScaling(problem.b, matrix.scaling.rows, problem.dtype)),
        y_to_x_{matrix.scaling.columns, rhs_scaling_.Inverse().columns} {}

  absl::StatusOr<Step> Start() {
    const HostArray scaled = Scaled(problem_.b, rhs_scaling_);
    scaled_rhs_norms_ = ColumnNorms(scaled);
    scaled_rhs_lengths_ = ColumnLengths(scaled);
    rhs_norms_ = ColumnNorms(scaled, rhs_scaling_.Inverse().rows);
    LINALGD_ASSIGN_OR_RETURN(b_, session_.AsArray(scaled));
    LINALGD_ASSIGN_OR_RETURN(const Array y, matrix_.Solve(*b_));
    return Evaluate(y);
  }

  absl::StatusOr<Step> Refine(const Step& step) {
    LINALGD_ASSIGN_OR_RETURN(const Array correction, matrix_.Solve(step.r));
    return Correct(step, correction);
  }

  // For a tall matrix: a step on the normal equations, whose right-hand side A^T (b - A x) is
  // summed in long double. That removes the error that a large residual causes, which Refine cannot
  // see.
  absl::StatusOr<Step> Polish(const Step& step) {
    LINALGD_ASSIGN_OR_RETURN(HostArray gradient, HostArray::Zeros(DType::kF64, step.x.shape()));
    for (int64_t side = 0; side < matrix_.count() * sides_; ++side) {
      SetGradient(step.x, side / sides_, side % sides_, gradient);
    }
    LINALGD_ASSIGN_OR_RETURN(const Array uploaded, session_.AsArray(gradient));
    LINALGD_ASSIGN_OR_RETURN(const Array correction, matrix_.SolveNormal(uploaded));
    return Correct(step, correction);
  }

  absl::StatusOr<Digits> DigitsOf(const Step& step,
                                  std::vector<double> null_space_conditions) const {
    return EstimateDigits(
        session_, matrix_,
        {Scaled(step.x, y_to_x_.Inverse()), scaled_rhs_lengths_, step.residual_lengths,
         problem_.dtype.epsilon() * std::max(1.0, step.ratio), std::move(null_space_conditions),
         problem_.embedded});
  }

 private:
  // Sets one column of `gradient` to the scaled form of A^T (b - A x).
  void SetGradient(const HostArray& x, int64_t item, int64_t column, HostArray& gradient) const {
    const int64_t m = matrix_.rows();
    const int64_t n = matrix_.columns();
    const double* unknowns = &x.values<double>()[item * n * sides_ + column];
    std::vector<long double> sums(n);
    for (int64_t i = item * m; i < (item + 1) * m; ++i) {
      const double* row = &problem_.a.values<double>()[i * n];
      long double residual = problem_.b.values<double>()[i * sides_ + column];
      for (int64_t j = 0; j < n; ++j) {
        residual -= static_cast<long double>(row[j]) * unknowns[j * sides_];
      }
      for (int64_t j = 0; j < n; ++j) sums[j] += row[j] * residual;
    }
    // The rows of a tall matrix share their exponent.
    const int shift =
        2 * rhs_scaling_.rows[item * m] + rhs_scaling_.columns[item * sides_ + column];
    for (int64_t j = 0; j < n; ++j) {
      ItemOf(gradient, item)[j * sides_ + column] =
          static_cast<double>(std::ldexp(sums[j], shift + matrix_.scaling.columns[item * n + j]));
    }
  }

  absl::StatusOr<Step> Correct(const Step& step, const ArrayView& correction) {
    LINALGD_ASSIGN_OR_RETURN(const Array y, Map(MapKind::kAdd, step.y, correction));
    return Evaluate(y);
  }

  // Computes the residual of x as the user will get it, after any rounding, underflow or overflow.
  absl::StatusOr<Step> Evaluate(const ArrayView& candidate) {
    LINALGD_ASSIGN_OR_RETURN(HostArray x, candidate.Read());
    x = Scaled(std::move(x), y_to_x_);
    VisitReal(problem_.dtype, [&]<typename T>(T) {
      for (double& value : x.values<double>()) value = static_cast<T>(value);
    });
    const HostArray y_host = Scaled(x, y_to_x_.Inverse());
    LINALGD_ASSIGN_OR_RETURN(Array y, session_.AsArray(y_host));
    LINALGD_ASSIGN_OR_RETURN(const Array product, Matmul(matrix_.values, y));
    LINALGD_ASSIGN_OR_RETURN(Array r, Map(MapKind::kSubtract, *b_, product));
    LINALGD_ASSIGN_OR_RETURN(const HostArray r_host, r.Read());
    // These norms undo R and C. S stays, since it cancels in every ratio.
    const Norms residuals = ColumnNorms(r_host, rhs_scaling_.Inverse().rows);
    const bool fits = matrix_.rows() > matrix_.columns() || RowOf(matrix_.method()).spectral;
    LINALGD_ASSIGN_OR_RETURN(const double ratio,
                             fits ? LeastSquaresRatio(y_host, r) : SolveRatio(y_host, residuals));
    return Step{std::move(x),
                std::move(y),
                std::move(r),
                ColumnLengths(r_host),
                WorstRatio(residuals, rhs_norms_),
                ratio};
  }

  // |b - A x| / (|A| |x| eps), of the given system.
  double SolveRatio(const HostArray& y, const Norms& residuals) const {
    Norms scales = ColumnNorms(y, y_to_x_.rows);
    for (size_t j = 0; j < scales.size(); ++j) {
      scales[j] *= norms_[j / sides_] * problem_.dtype.epsilon();
    }
    return WorstRatio(residuals, scales);
  }

  // |A^T (b - A x)| / (max(m, n) |A| (|b| + |A| |x|) eps). Without the term in x, rounding the
  // exact solution of an ill-conditioned fit would fail. It takes the scaled columns, or large ones
  // would hide the errors of small ones.
  absl::StatusOr<double> LeastSquaresRatio(const HostArray& y, const ArrayView& r) const {
    LINALGD_ASSIGN_OR_RETURN(const ArrayView transposed, matrix_.values.Transpose());
    LINALGD_ASSIGN_OR_RETURN(const Array gradient, Matmul(transposed, r));
    LINALGD_ASSIGN_OR_RETURN(const HostArray gradient_host, gradient.Read());
    Norms scales = ColumnNorms(y);
    for (size_t j = 0; j < scales.size(); ++j) {
      const long double norm = matrix_.norms[j / sides_];
      scales[j] = std::max(matrix_.rows(), matrix_.columns()) * norm * problem_.dtype.epsilon() *
                  (scaled_rhs_norms_[j] + norm * scales[j]);
    }
    return WorstRatio(ColumnNorms(gradient_host), scales);
  }

  Session& session_;
  const Problem& problem_;
  const ScaledMatrix& matrix_;
  const int64_t sides_;
  const Norms norms_;
  const Scaling rhs_scaling_;
  const Scaling y_to_x_;
  std::optional<Array> b_;
  Norms rhs_norms_;
  Norms scaled_rhs_norms_;
  Norms scaled_rhs_lengths_;
};

absl::Status CheckRatio(double ratio, Method method) {
  if (ratio < kBadRatio) return absl::OkStatus();
  const bool has_pivots = method == Method::kLu || method == Method::kCholesky;
  return absl::FailedPreconditionError(absl::StrFormat(
      "the residual is bad: its ratio is %.2g, and a stable solve stays below %g (x may be too "
      "small for the dtype%s)",
      ratio, kBadRatio, has_pivots ? ", or --method qr may do better" : ""));
}

absl::Status CheckIndependent(Session& session, const Problem& problem, const ScaledMatrix& matrix,
                              const std::vector<double>& conditions) {
  if (RowOf(matrix.method()).spectral) return absl::OkStatus();
  std::optional<int64_t> dependent = FindAbove(conditions, 1 / problem.dtype.epsilon());
  if (!dependent) {
    LINALGD_ASSIGN_OR_RETURN(dependent, FindDependent(session, matrix, conditions));
  }
  if (!dependent) return absl::OkStatus();
  const absl::Status refusal =
      DependenceError(conditions, *dependent, problem.dtype, matrix.transposed ? "row" : "column");
  return UnlessForced(problem.force, WithContext(problem.name, WithSvdHint(refusal)));
}

absl::StatusOr<Solution> SolveFactorized(Session& session, const Problem& problem,
                                         const ScaledMatrix& matrix) {
  LINALGD_ASSIGN_OR_RETURN(const Conditioning conditioning, ConditioningOf(matrix.factorization));
  LINALGD_RETURN_IF_ERROR(CheckIndependent(session, problem, matrix, conditioning.conditions));
  Solution solution{
      .method = matrix.method(),
      .scaled = matrix.scaling.IsUneven(matrix.count()),
      .condition = std::ranges::max(conditioning.conditions),
      .ranks = conditioning.ranks,
      .tolerance = DefaultTolerance({matrix.method(), {problem.dtype, problem.a.shape()}})};

  Refiner refiner(session, problem, matrix);
  LINALGD_ASSIGN_OR_RETURN(Refiner::Step best, refiner.Start());
  if (!CheckFinite(best.x).ok()) {
    return absl::OutOfRangeError("the solution overflows " + problem.dtype.name());
  }
  while (best.ratio > kGoodRatio && solution.refinements < kMaxRefinements) {
    LINALGD_ASSIGN_OR_RETURN(Refiner::Step next, refiner.Refine(best));
    if (next.ratio >= best.ratio) break;
    best = std::move(next);
    ++solution.refinements;
  }
  if (matrix.rows() > matrix.columns() && problem.b.shape()[2] <= kMostSidesToPolish &&
      solution.condition * problem.dtype.epsilon() <= kLargestErrorToPolish) {
    LINALGD_ASSIGN_OR_RETURN(Refiner::Step next, refiner.Polish(best));
    if (next.ratio <= std::max(best.ratio, kGoodRatio)) best = std::move(next);
  }
  LINALGD_RETURN_IF_ERROR(UnlessForced(problem.force, CheckRatio(best.ratio, solution.method)));

  std::vector<double> null_space_conditions = conditioning.conditions;
  for (int64_t i = 0; i < matrix.count(); ++i) {
    const int64_t rank = solution.ranks.empty() ? matrix.rows() : solution.ranks[i];
    if (rank >= matrix.columns()) null_space_conditions[i] = 0;
  }
  LINALGD_ASSIGN_OR_RETURN(solution.digits,
                           refiner.DigitsOf(best, std::move(null_space_conditions)));
  solution.x = std::move(best.x);
  solution.residual = best.residual;
  solution.ratio = best.ratio;
  return solution;
}

absl::StatusOr<Solution> SolveEmbedded(Session& session, Problem problem) {
  if (problem.method && NeedsSymmetry(*problem.method)) {
    LINALGD_RETURN_IF_ERROR(WithContext(
        problem.name, CheckSymmetric(problem.a, *problem.method, problem.dtype.epsilon())));
  }
  LINALGD_ASSIGN_OR_RETURN(problem.a, EmbedMatrices(problem.a));
  LINALGD_ASSIGN_OR_RETURN(problem.b, SplitRows(problem.b));
  problem.dtype = problem.dtype.real();
  problem.embedded = true;
  LINALGD_ASSIGN_OR_RETURN(Solution solution, SolveAndCheck(session, std::move(problem)));
  LINALGD_ASSIGN_OR_RETURN(solution.x, JoinRows(solution.x));
  for (int64_t& rank : solution.ranks) rank = (rank + 1) / 2;
  return solution;
}

}  // namespace

absl::StatusOr<Solution> SolveAndCheck(Session& session, Problem problem) {
  if (problem.dtype.is_complex()) return SolveEmbedded(session, std::move(problem));
  LINALGD_ASSIGN_OR_RETURN(ScaledMatrix matrix, FactorizeByBestMethod(session, problem));
  absl::Status outcome = WithContext(problem.name, CheckOutcome(matrix));
  if (outcome.ok()) return SolveFactorized(session, problem, matrix);
  if (!RowOf(matrix.method()).spectral) outcome = WithSvdHint(outcome);
  // Only a batch has something left to give when a matrix has failed.
  LINALGD_RETURN_IF_ERROR(matrix.count() > 1 ? UnlessForced(problem.force, outcome) : outcome);

  const std::vector<int32_t> info = matrix.info;
  ReplaceFailed(info, problem);
  LINALGD_ASSIGN_OR_RETURN(matrix, Factorize(session, problem, matrix.method()));
  LINALGD_ASSIGN_OR_RETURN(Solution solution, SolveFactorized(session, problem, matrix));
  for (int64_t item = 0; item < std::ssize(info); ++item) {
    if (info[item] == 0) continue;
    std::ranges::fill(ItemOf(solution.x, item), std::numeric_limits<double>::quiet_NaN());
  }
  return solution;
}

}  // namespace linalgd::cli
