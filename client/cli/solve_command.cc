#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_format.h"
#include "client/cli/checked_solve.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/diagnosis.h"
#include "client/cli/operands.h"
#include "client/io/array_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

absl::StatusOr<HostArray> FiniteAs(DType dtype, HostArray array, const std::string& name) {
  absl::StatusOr<HostArray> result = Cast(std::move(array), dtype);
  LINALGD_RETURN_IF_ERROR(WithContext(name, result.ok() ? CheckFinite(*result) : result.status()));
  return result;
}

absl::StatusOr<HostArray> Reshaped(const HostArray& array, const Shape& shape) {
  return HostArray::FromBytes(array.dtype(), shape, {array.bytes().begin(), array.bytes().end()});
}

absl::Status CheckMatrix(const Shape& a, std::optional<Method> method) {
  if (a.size() != 2) {
    return InvalidArgument(
        "expected a matrix, not shape ", ToString(a),
        a.size() > 2 ? "; for a batch, use factorize --publish and solve @NAME" : "");
  }
  if (a[0] < a[1]) {
    return InvalidArgument("underdetermined: a matrix of ", a[0], " x ", a[1],
                           " has fewer equations than unknowns");
  }
  return FactorizeResult(method.value_or(Method::kQr), {DType::kF64, a}, {}).status();
}

void Report(const Solution& solution, const Problem& problem, const Session& session,
            std::chrono::duration<double> time) {
  const Shape& shape = problem.a.shape();
  PrintMessage(absl::StrFormat("solved %d x %d%s by %s in %s on %s in %.3f s", shape[0], shape[1],
                               shape[0] > shape[1] ? " least squares" : "", Name(solution.method),
                               problem.dtype.name(), DescribeDevice(session), time.count()));
  PrintMessage(absl::StrFormat("relative residual %.2g (ratio %.2g%s), condition number %.2g%s",
                               solution.residual, solution.ratio,
                               solution.refinements > 0 ? ", refined" : "", solution.condition,
                               solution.scaled ? " after scaling" : ""));
}

absl::StatusOr<HostArray> SolveFiles(const Context& context, const SolveArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(HostArray a, ReadOperand(arguments.a, context.read));
  LINALGD_RETURN_IF_ERROR(WithContext(arguments.a, CheckMatrix(a.shape(), arguments.method)));
  const int64_t rows = a.shape()[0];
  LINALGD_ASSIGN_OR_RETURN(HostArray b, ReadOperand(arguments.b, context.read));
  LINALGD_ASSIGN_OR_RETURN(b, AsRightHandSide(std::move(b), rows));
  if (b.shape().empty() || b.shape().size() > 2 || b.shape()[0] != rows) {
    return InvalidArgument(arguments.b, ": expected a vector of ", rows, " numbers or a matrix of ",
                           rows, " rows, as ", arguments.a, " has, not shape ",
                           ToString(b.shape()));
  }
  Shape x_shape = b.shape();
  x_shape[0] = a.shape()[1];
  if (x_shape.size() == 1) {
    LINALGD_ASSIGN_OR_RETURN(b, Reshaped(b, {rows, 1}));
  }

  const DType given = PrecisionFor(a.dtype());
  const DType dtype =
      arguments.dtype.value_or(given == PrecisionFor(b.dtype()) ? given : DType::kF64);
  if (ElementCount(a.shape()) == 0) return HostArray::Zeros(dtype, x_shape);
  Problem problem{
      .name = arguments.a, .dtype = dtype, .method = arguments.method, .force = arguments.force};
  LINALGD_ASSIGN_OR_RETURN(problem.a, FiniteAs(DType::kF64, std::move(a), arguments.a));
  LINALGD_ASSIGN_OR_RETURN(problem.b, FiniteAs(DType::kF64, std::move(b), arguments.b));

  LINALGD_ASSIGN_OR_RETURN(Session session, OpenSession(context.connection));
  const auto start = std::chrono::steady_clock::now();
  LINALGD_ASSIGN_OR_RETURN(const Solution solution, SolveAndCheck(session, problem));
  Report(solution, problem, session, std::chrono::steady_clock::now() - start);
  LINALGD_ASSIGN_OR_RETURN(HostArray x, Reshaped(solution.x, x_shape));
  return Cast(std::move(x), dtype);
}

absl::StatusOr<HostArray> SolvePublished(const Context& context, const SolveArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(HostArray b, ReadOperand(arguments.b, context.read));
  LINALGD_ASSIGN_OR_RETURN(Session session, OpenSession(context.connection));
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
  LINALGD_RETURN_IF_ERROR(
      WithContext(arguments.b, SolveResult(type, {b.dtype(), b.shape()}, {}).status()));

  LINALGD_ASSIGN_OR_RETURN(const std::vector<int32_t> info, factorization.Info());
  const absl::Status outcome = WithContext(arguments.a, CheckInfo(type.method, info));
  // Only a batch has something left to give when a matrix has failed.
  LINALGD_RETURN_IF_ERROR(info.size() > 1 ? UnlessForced(arguments.force, outcome) : outcome);
  LINALGD_ASSIGN_OR_RETURN(const double condition, WorstCondition(factorization));
  LINALGD_RETURN_IF_ERROR(UnlessForced(
      arguments.force, WithContext(arguments.a, CheckCondition(condition, b.dtype()))));

  LINALGD_ASSIGN_OR_RETURN(const Array rhs, session.AsArray(b));
  LINALGD_ASSIGN_OR_RETURN(const Array solution, factorization.Solve(rhs, {.allow_failed = true}));
  LINALGD_ASSIGN_OR_RETURN(HostArray x, solution.Read());
  if (outcome.ok() && !CheckFinite(x).ok()) {
    return absl::OutOfRangeError("the solution overflows " + x.dtype().name());
  }
  PrintMessage(absl::StrFormat("solved with %s, generation %d, by %s in %s on %s", arguments.a,
                               attached.generation, Name(type.method), x.dtype().name(),
                               DescribeDevice(session)));
  PrintMessage(absl::StrFormat("condition number %.2g; no residual, since the matrix is not kept",
                               condition));
  return x;
}

}  // namespace

absl::Status Run(const Context& context, const SolveArguments& arguments) {
  LINALGD_RETURN_IF_ERROR(io::CheckOutputPath(arguments.output));
  LINALGD_ASSIGN_OR_RETURN(const HostArray x, arguments.is_published()
                                                  ? SolvePublished(context, arguments)
                                                  : SolveFiles(context, arguments));
  return io::WriteArrayFile(arguments.output, x);
}

}  // namespace linalgd::cli
