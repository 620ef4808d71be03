#include "client/cli/solve/published.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/console.h"
#include "client/cli/diagnosis.h"
#include "client/cli/operands.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

// The condition numbers of R once its columns have the length 1.
absl::StatusOr<std::vector<double>> ScaledConditions(Session& session, const Factorization& qr) {
  LINALGD_ASSIGN_OR_RETURN(const Array r, qr.Extract(Part::kR, /*allow_failed=*/true));
  LINALGD_ASSIGN_OR_RETURN(const Array norms, r.Reduce(ReduceKind::kNorm, -2));
  LINALGD_ASSIGN_OR_RETURN(const Array lengths, norms.Copy(r.dtype()));
  LINALGD_ASSIGN_OR_RETURN(const ArrayView row,
                           lengths.Reshape(Concat(DropLast(r.shape(), 2), {1, r.shape().back()})));
  LINALGD_RETURN_IF_ERROR(MapInto(r, MapKind::kDivide, r, row));
  LINALGD_ASSIGN_OR_RETURN(const Factorization scaled, session.Factorize(r, Method::kLu));
  LINALGD_ASSIGN_OR_RETURN(Conditioning conditioning, ConditioningOf(scaled));
  return std::move(conditioning.conditions);
}

// Without the matrix only the condition number can tell, so its limit lies clear of what rounding
// makes of dependent columns: up to about eps for pivots, and more with each row for reflectors.
absl::StatusOr<std::optional<int64_t>> FindDependent(Session& session,
                                                     const Factorization& factorization,
                                                     const FactorizationType& type,
                                                     const std::vector<double>& conditions) {
  if (RowOf(type.method).spectral) return std::nullopt;
  const double eps = type.input.dtype.epsilon();
  if (const std::optional<int64_t> found = FindAbove(conditions, 1 / (2 * eps))) return found;
  const double limit = 1 / ((8 + std::sqrt(static_cast<double>(type.rows()))) * eps);
  if (type.method != Method::kQr || !FindAbove(conditions, limit)) return std::nullopt;
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> scaled,
                           ScaledConditions(session, factorization));
  return FindAbove(scaled, limit);
}

}  // namespace

absl::StatusOr<HostArray> SolvePublished(const Context& context, const SolveArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(HostArray b, ReadOperand(arguments.b, context.read));
  LINALGD_ASSIGN_OR_RETURN(const OpenedSession opened, OpenSession(context.connection));
  Session& session = *opened.session;
  LINALGD_ASSIGN_OR_RETURN(const Attachment attached, session.Attach(arguments.a.substr(1)));
  if (attached.factorizations.size() != 1) {
    return InvalidArgument(arguments.a, ": expected one factorization, but it holds ",
                           attached.factorizations.size());
  }
  const Factorization& factorization = attached.factorizations.begin()->second;
  const FactorizationType type{factorization.method(),
                               {factorization.dtype(), factorization.shape()}};
  LINALGD_ASSIGN_OR_RETURN(b, AsRightHandSide(std::move(b), type.rows()));
  LINALGD_ASSIGN_OR_RETURN(b, FiniteAs(type.input.dtype, std::move(b), arguments.b));
  const SolveOptions options{.vectors = HoldsVectorsFor(type.input.shape, b.shape(), arguments.b),
                             .allow_failed = true};
  LINALGD_RETURN_IF_ERROR(
      WithContext(arguments.b, SolveResult(type, {b.dtype(), b.shape()}, options).status()));

  LINALGD_ASSIGN_OR_RETURN(const std::vector<int32_t> info, factorization.Info());
  const absl::Status outcome = WithContext(arguments.a, CheckInfo(type.method, info));
  // Only a batch has something left to give when a matrix has failed.
  LINALGD_RETURN_IF_ERROR(info.size() > 1 ? UnlessForced(arguments.force, outcome) : outcome);
  LINALGD_ASSIGN_OR_RETURN(const Conditioning conditioning, ConditioningOf(factorization));
  const std::vector<double>& conditions = conditioning.conditions;
  LINALGD_ASSIGN_OR_RETURN(const std::optional<int64_t> dependent,
                           FindDependent(session, factorization, type, conditions));
  if (dependent) {
    const absl::Status refusal = WithSvdHint(DependenceError(conditions, *dependent, b.dtype()));
    LINALGD_RETURN_IF_ERROR(UnlessForced(arguments.force, WithContext(arguments.a, refusal)));
  }

  LINALGD_ASSIGN_OR_RETURN(const Array rhs, session.AsArray(b));
  LINALGD_ASSIGN_OR_RETURN(const Array solution, factorization.Solve(rhs, options));
  LINALGD_ASSIGN_OR_RETURN(HostArray x, solution.Read());
  if (outcome.ok() && !CheckFinite(x).ok()) {
    return absl::OutOfRangeError("the solution overflows " + x.dtype().name());
  }
  PrintMessage(absl::StrFormat("solved with %s, generation %d, by %s in %s on %s", arguments.a,
                               attached.generation, Name(type.method), x.dtype().name(),
                               DescribeDevice(session)));
  if (!conditioning.ranks.empty()) {
    PrintMessage(DescribeRanks(conditioning.ranks, type, DefaultTolerance(type)) +
                 ", unless its publisher set a tolerance");
  }
  PrintMessage(absl::StrFormat("condition number %.2g; no residual, since the matrix is not kept",
                               conditions.empty() ? 1 : std::ranges::max(conditions)));
  return x;
}

}  // namespace linalgd::cli
