#include "client/cli/checked_solve.h"

#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/console.h"
#include "client/cli/diagnosis.h"
#include "client/cli/operands.h"
#include "client/cli/residual.h"
#include "client/cli/scaling.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

// LAPACK's threshold for a ratio, and one below which refinement has nothing left to gain.
constexpr double kBadRatio = 30;
constexpr double kGoodRatio = 2;
constexpr int kMaxRefinements = 5;

// The scaled matrix and its factorization, on the server.
struct ScaledMatrix {
  Scaling scaling;
  long double norm;
  // In f64 whatever the factorization's dtype, so that residuals are those of the given numbers.
  Array values;
  Factorization factorization;
  // Not OK if the matrix did not factorize.
  absl::Status outcome;
};

absl::StatusOr<ScaledMatrix> Factorize(Session& session, const Problem& problem, Method method) {
  Scaling scaling = ChooseScaling(problem.a, method);
  const HostArray scaled = Scaled(problem.a, scaling);
  LINALGD_ASSIGN_OR_RETURN(Array values, session.AsArray(scaled));
  std::optional<Array> rounded;
  if (problem.dtype != DType::kF64) {
    LINALGD_ASSIGN_OR_RETURN(rounded, values.Copy(problem.dtype));
  }
  FactorizeOptions options;
  if (RowOf(method).takes_tolerance && problem.force) options.tolerance = 0;
  LINALGD_ASSIGN_OR_RETURN(Factorization factorization,
                           session.Factorize(rounded ? *rounded : values, method, options));
  const long double norm = MatrixNorm(scaled);
  LINALGD_ASSIGN_OR_RETURN(const std::vector<int32_t> info, factorization.Info());
  absl::Status outcome = CheckInfo(method, info);
  // Scaled to a diagonal near 1, only an indefinite matrix has elements that can overflow.
  if (method == Method::kCholesky && info[0] < 0)
    outcome = FailedPrecondition("not positive definite");
  return ScaledMatrix{std::move(scaling), norm, std::move(values), std::move(factorization),
                      std::move(outcome)};
}

absl::StatusOr<ScaledMatrix> FactorizeByBestMethod(Session& session, const Problem& problem) {
  if (problem.method && NeedsSymmetry(*problem.method)) {
    LINALGD_RETURN_IF_ERROR(
        WithContext(problem.name, CheckSymmetric(problem.a, problem.dtype.epsilon())));
  }
  if (problem.method) return Factorize(session, problem, *problem.method);
  if (problem.a.shape()[0] > problem.a.shape()[1]) return Factorize(session, problem, Method::kQr);
  if (CheckSymmetric(problem.a, problem.dtype.epsilon()).ok()) {
    LINALGD_ASSIGN_OR_RETURN(ScaledMatrix matrix, Factorize(session, problem, Method::kCholesky));
    if (matrix.outcome.ok()) return matrix;
    PrintMessage(problem.name +
                 ": symmetric but not positive definite, so lu takes over from cholesky");
  }
  return Factorize(session, problem, Method::kLu);
}

// Solves (R A C) y = R b S for x = C y / S, where R, C and S are diagonal powers of two.
class Refiner {
 public:
  struct Step {
    HostArray x;
    // The scaled forms of exactly this x, and of its residual.
    Array y;
    Array r;
    double residual;
    double ratio;
  };

  Refiner(Session& session, const Problem& problem, const ScaledMatrix& matrix)
      : session_(session),
        problem_(problem),
        matrix_(matrix),
        norm_(MatrixNorm(problem.a)),
        rhs_scaling_(ChooseRhsScaling(problem.b, matrix.scaling.rows, problem.dtype)),
        y_to_x_{matrix.scaling.columns, rhs_scaling_.Inverse().columns} {}

  absl::StatusOr<Step> Start() {
    const HostArray scaled = Scaled(problem_.b, rhs_scaling_);
    scaled_rhs_norms_ = ColumnNorms(scaled);
    rhs_norms_ = ColumnNorms(scaled, rhs_scaling_.Inverse().rows);
    LINALGD_ASSIGN_OR_RETURN(b_, session_.AsArray(scaled));
    LINALGD_ASSIGN_OR_RETURN(const Array y, Solve(*b_));
    return Evaluate(y);
  }

  absl::StatusOr<Step> Refine(const Step& step) {
    LINALGD_ASSIGN_OR_RETURN(const Array correction, Solve(step.r));
    LINALGD_ASSIGN_OR_RETURN(const Array y, Map(MapKind::kAdd, step.y, correction));
    return Evaluate(y);
  }

 private:
  absl::StatusOr<Array> Solve(const ArrayView& rhs) const {
    LINALGD_ASSIGN_OR_RETURN(const Array rounded, rhs.Copy(problem_.dtype));
    LINALGD_ASSIGN_OR_RETURN(const Array solution, matrix_.factorization.Solve(rounded));
    return solution.Copy(DType::kF64);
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
    const bool tall = problem_.a.shape()[0] > problem_.a.shape()[1];
    LINALGD_ASSIGN_OR_RETURN(const double ratio,
                             tall ? LeastSquaresRatio(y_host, r) : SolveRatio(y_host, residuals));
    return Step{std::move(x), std::move(y), std::move(r), WorstRatio(residuals, rhs_norms_), ratio};
  }

  // |b - A x| / (|A| |x| eps), of the given system.
  double SolveRatio(const HostArray& y, const Norms& residuals) const {
    Norms scales = ColumnNorms(y, y_to_x_.rows);
    for (long double& scale : scales) scale *= norm_ * problem_.dtype.epsilon();
    return WorstRatio(residuals, scales);
  }

  // |A^T (b - A x)| / (m |A| (|b| + |A| |x|) eps). Without the term in x, rounding the exact
  // solution of an ill-conditioned fit would fail. It takes the scaled columns, or large ones would
  // hide the errors of small ones.
  absl::StatusOr<double> LeastSquaresRatio(const HostArray& y, const ArrayView& r) const {
    LINALGD_ASSIGN_OR_RETURN(const ArrayView transposed, matrix_.values.Transpose());
    LINALGD_ASSIGN_OR_RETURN(const Array gradient, Matmul(transposed, r));
    LINALGD_ASSIGN_OR_RETURN(const HostArray gradient_host, gradient.Read());
    Norms scales = ColumnNorms(y);
    for (size_t j = 0; j < scales.size(); ++j) {
      scales[j] = problem_.a.shape()[0] * matrix_.norm * problem_.dtype.epsilon() *
                  (scaled_rhs_norms_[j] + matrix_.norm * scales[j]);
    }
    return WorstRatio(ColumnNorms(gradient_host), scales);
  }

  Session& session_;
  const Problem& problem_;
  const ScaledMatrix& matrix_;
  const long double norm_;
  const Scaling rhs_scaling_;
  const Scaling y_to_x_;
  std::optional<Array> b_;
  Norms rhs_norms_;
  Norms scaled_rhs_norms_;
};

absl::Status CheckRatio(double ratio, Method method) {
  if (ratio < kBadRatio) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the residual is bad: its ratio is %.2g, and a stable solve stays below %g (x may be too "
      "small for the dtype%s)",
      ratio, kBadRatio, method == Method::kQr ? "" : ", or --method qr may do better"));
}

}  // namespace

absl::StatusOr<Solution> SolveAndCheck(Session& session, const Problem& problem) {
  LINALGD_ASSIGN_OR_RETURN(const ScaledMatrix matrix, FactorizeByBestMethod(session, problem));
  LINALGD_RETURN_IF_ERROR(WithContext(problem.name, matrix.outcome));
  Solution solution{.method = matrix.factorization.method(), .scaled = matrix.scaling.IsUneven()};
  LINALGD_ASSIGN_OR_RETURN(solution.condition, WorstCondition(matrix.factorization));
  LINALGD_RETURN_IF_ERROR(UnlessForced(
      problem.force, WithContext(problem.name, CheckCondition(solution.condition, problem.dtype))));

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
  LINALGD_RETURN_IF_ERROR(UnlessForced(problem.force, CheckRatio(best.ratio, solution.method)));
  solution.x = std::move(best.x);
  solution.residual = best.residual;
  solution.ratio = best.ratio;
  return solution;
}

}  // namespace linalgd::cli
