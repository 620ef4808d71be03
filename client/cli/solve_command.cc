#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/diagnosis.h"
#include "client/cli/operands.h"
#include "client/cli/solve/checked_solve.h"
#include "client/cli/solve/published.h"
#include "client/io/array_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

absl::StatusOr<HostArray> Reshaped(HostArray array, const Shape& shape) {
  const HostArray given = std::move(array);
  return HostArray::FromBytes(given.dtype(), shape, {given.bytes().begin(), given.bytes().end()});
}

absl::Status CheckMatrix(const Shape& a, std::optional<Method> method) {
  if (a.size() < 2) return InvalidArgument("expected a matrix, not shape ", ToString(a));
  if (method && !RowOf(*method).solves) {
    return InvalidArgument(Name(*method), " cannot solve; use --method lu or svd");
  }
  return FactorizeResult(method.value_or(Method::kQr), {DType::kF64, a}, {}).status();
}

// `b` is [..., m, k], with leading axes that broadcast to `batch`. Gives [count, m, k].
absl::StatusOr<HostArray> OnePerMatrix(const HostArray& b, const Shape& own, const Shape& batch,
                                       int64_t rows, int64_t sides) {
  const int64_t count = ElementCount(batch);
  LINALGD_ASSIGN_OR_RETURN(HostArray all, HostArray::Zeros(b.dtype(), {count, rows, sides}));
  const int64_t size = rows * sides * b.dtype().size();
  for (int64_t item = 0; item < count; ++item) {
    int64_t source = 0;
    int64_t rest = item;
    int64_t stride = size;
    for (auto extent = own.rbegin(), full = batch.rbegin(); extent != own.rend();
         ++extent, ++full) {
      source += rest % *full % *extent * stride;
      rest /= *full;
      stride *= *extent;
    }
    std::copy_n(b.bytes().begin() + source, size, all.bytes().begin() + item * size);
  }
  return all;
}

void Report(const Solution& solution, const ArrayType& a, const Session& session,
            std::chrono::duration<double> time) {
  const FactorizationType type{solution.method, a};
  const int64_t m = type.rows();
  const int64_t n = type.columns();
  const std::string systems =
      type.batch().empty() ? ""
                           : absl::StrCat("a batch of ", ElementCount(type.batch()), ", each ");
  const char* kind = "";
  if (m != n) kind = m > n ? " least squares" : " for the least norm";
  PrintMessage(absl::StrFormat("solved %s%d x %d%s by %s in %s on %s in %.3f s", systems, m, n,
                               kind, Name(solution.method), a.dtype.name(), DescribeDevice(session),
                               time.count()));
  if (!solution.ranks.empty())
    PrintMessage(DescribeRanks(solution.ranks, type, solution.tolerance));
  PrintMessage(absl::StrFormat("relative residual %.2g (ratio %.2g%s), condition number %.2g%s",
                               solution.residual, solution.ratio,
                               solution.refinements > 0 ? ", refined" : "", solution.condition,
                               solution.scaled ? " after scaling" : ""));
  const auto [every, largest] = solution.digits;
  PrintMessage(
      absl::StrCat("about ", every, " correct digits in every element of x",
                   largest > every ? absl::StrCat(", and ", largest, " in the largest") : ""));
}

// A file's numbers, and whether its first row could be the header 0, 1, 2 that pandas writes.
struct Operand {
  HostArray values;
  bool numbered = false;
};

absl::StatusOr<Operand> Read(const std::string& path, io::ReadOptions options) {
  Operand operand;
  options.on_numbered_first_row = [&operand] { operand.numbered = true; };
  LINALGD_ASSIGN_OR_RETURN(operand.values, ReadOperand(path, options));
  return operand;
}

absl::Status MismatchError(const SolveArguments& arguments, const Operand& a, const Operand& b) {
  const Shape& shape = a.values.shape();
  const int64_t rows = shape[shape.size() - 2];
  return InvalidArgument(
      arguments.b, ": expected a vector of ", rows, " numbers or a matrix of ", rows, " rows",
      shape.size() > 2 ? absl::StrCat(", once or for each of ", ToString(DropLast(shape, 2))) : "",
      ", as ", arguments.a, " has, not shape ", ToString(b.values.shape()),
      a.numbered || b.numbered ? "; if a first row of 0, 1, 2 is a header, put # before it, or "
                                 "pass --header 1 if both files have one"
                               : "");
}

absl::StatusOr<HostArray> SolveFiles(const Context& context, const SolveArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(Operand a, Read(arguments.a, context.read));
  const Shape a_shape = a.values.shape();
  LINALGD_RETURN_IF_ERROR(WithContext(arguments.a, CheckMatrix(a_shape, arguments.method)));
  const Shape batch = DropLast(a_shape, 2);
  const int64_t rows = a_shape[batch.size()];
  const int64_t columns = a_shape.back();
  LINALGD_ASSIGN_OR_RETURN(Operand b, Read(arguments.b, context.read));
  // Each may well be data, but together they would be an equation that nobody wrote.
  if (a.numbered && b.numbered) {
    return InvalidArgument(arguments.a, " and ", arguments.b,
                           " both start with a row that numbers the columns from 0, which is "
                           "ambiguous: if these are the headers that pandas writes, pass --header "
                           "1; if they are data, pass --header 0");
  }
  LINALGD_ASSIGN_OR_RETURN(b.values, AsRightHandSide(std::move(b.values), rows));
  const Shape b_shape = b.values.shape();
  const int axes = HoldsVectorsFor(a_shape, b_shape, arguments.b) ? 1 : 2;
  if (std::ssize(b_shape) < axes || b_shape[b_shape.size() - axes] != rows ||
      BroadcastShapes(batch, DropLast(b_shape, axes)).value_or(Shape{-1}) != batch) {
    return MismatchError(arguments, a, b);
  }
  const int64_t sides = axes == 1 ? 1 : b_shape.back();
  const Shape x_shape = Concat(batch, axes == 1 ? Shape{columns} : Shape{columns, sides});

  const DType dtype = WorkingDType(arguments.dtype, {a.values.dtype(), b.values.dtype()});
  const DType wide = WorkingDType(DType::kF64, {dtype});
  if (ElementCount(a_shape) == 0) return HostArray::Zeros(dtype, x_shape);
  Problem problem{
      .name = arguments.a, .dtype = dtype, .method = arguments.method, .force = arguments.force};
  LINALGD_ASSIGN_OR_RETURN(problem.a, FiniteAs(wide, std::move(a.values), arguments.a));
  LINALGD_ASSIGN_OR_RETURN(problem.a,
                           Reshaped(std::move(problem.a), {ElementCount(batch), rows, columns}));
  if (b_shape.size() == 1) {
    LINALGD_ASSIGN_OR_RETURN(b.values, Reshaped(std::move(b.values), {rows, 1}));
  }
  LINALGD_ASSIGN_OR_RETURN(problem.b, FiniteAs(wide, std::move(b.values), arguments.b));
  LINALGD_ASSIGN_OR_RETURN(problem.b,
                           OnePerMatrix(problem.b, DropLast(b_shape, axes), batch, rows, sides));

  LINALGD_ASSIGN_OR_RETURN(const OpenedSession opened, OpenSession(context.connection));
  const auto start = std::chrono::steady_clock::now();
  LINALGD_ASSIGN_OR_RETURN(Solution solution, SolveAndCheck(*opened.session, std::move(problem)));
  Report(solution, {dtype, a_shape}, *opened.session, std::chrono::steady_clock::now() - start);
  LINALGD_ASSIGN_OR_RETURN(HostArray x, Reshaped(std::move(solution.x), x_shape));
  return Cast(std::move(x), dtype);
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
