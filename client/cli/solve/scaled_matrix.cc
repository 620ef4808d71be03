#include "client/cli/solve/scaled_matrix.h"

#include <optional>
#include <utility>

#include "core/array/status_macros.h"

namespace linalgd::cli {

absl::StatusOr<ScaledMatrix> ScaledMatrix::Factorize(Session& session, const HostArray& a,
                                                     Method method, DType dtype,
                                                     const FactorizeOptions& options) {
  Scaling scaling = ChooseScaling(a, method);
  const HostArray scaled = Scaled(a, scaling);
  LINALGD_ASSIGN_OR_RETURN(Array values, session.AsArray(scaled));
  std::optional<Array> rounded;
  if (dtype != DType::kF64) {
    LINALGD_ASSIGN_OR_RETURN(rounded, values.Copy(dtype));
  }
  ArrayView input = rounded ? *rounded : values;
  const bool transposed = !RowOf(method).spectral && a.shape()[1] < a.shape()[2];
  if (transposed) {
    LINALGD_ASSIGN_OR_RETURN(input, input.Transpose());
  }
  LINALGD_ASSIGN_OR_RETURN(Factorization factorization, session.Factorize(input, method, options));
  Norms norms = LargestOfEach(ColumnNorms(scaled), a.shape()[0]);
  Norms longest_columns = LargestOfEach(ColumnLengths(scaled), a.shape()[0]);
  LINALGD_ASSIGN_OR_RETURN(std::vector<int32_t> info, factorization.Info());
  return ScaledMatrix{std::move(scaling), std::move(norms), std::move(longest_columns),
                      std::move(values),  transposed,       std::move(factorization),
                      std::move(info)};
}

absl::StatusOr<Array> ScaledMatrix::Solve(const ArrayView& b, const SolveOptions& options) const {
  SolveOptions adapted = options;
  adapted.transpose = options.transpose != transposed;
  if (dtype() == DType::kF64) return factorization.Solve(b, adapted);
  LINALGD_ASSIGN_OR_RETURN(const Array rounded, b.Copy(dtype()));
  LINALGD_ASSIGN_OR_RETURN(const Array solution, factorization.Solve(rounded, adapted));
  return solution.Copy(DType::kF64);
}

absl::StatusOr<Array> ScaledMatrix::SolveNormal(const ArrayView& b) const {
  // A^T A = R^T R, which spares two passes over the long reflectors.
  std::optional<Part> factor;
  if (method() == Method::kQr && !transposed) factor = Part::kR;
  LINALGD_ASSIGN_OR_RETURN(const Array half, Solve(b, {.transpose = true, .factor = factor}));
  return Solve(half, {.factor = factor});
}

}  // namespace linalgd::cli
