#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/solve/residual.h"
#include "client/cli/solve/scaling.h"
#include "linalgd/client.h"

namespace linalgd::cli {

// Scaled matrices [count, m, n] and their factorization, on the server.
struct ScaledMatrix {
  // `a` is finite f64, and the factors are of `dtype`.
  static absl::StatusOr<ScaledMatrix> Factorize(Session& session, const HostArray& a, Method method,
                                                DType dtype, const FactorizeOptions& options);

  int64_t count() const { return values.shape()[0]; }
  int64_t rows() const { return values.shape()[1]; }
  int64_t columns() const { return values.shape()[2]; }
  Method method() const { return factorization.method(); }
  DType dtype() const { return factorization.dtype(); }

  // These take and give f64. The second solves with A^T A.
  absl::StatusOr<Array> Solve(const ArrayView& b, const SolveOptions& options = {}) const;
  absl::StatusOr<Array> SolveNormal(const ArrayView& b) const;

  Scaling scaling;
  // Per matrix: its 1-norm, and the 2-norm of its longest column.
  Norms norms;
  Norms longest_columns;
  // In f64 whatever the factorization's dtype, so that residuals are those of the given numbers.
  Array values;
  // Whether the factors are those of the transpose, as for QR of a wide matrix.
  bool transposed;
  Factorization factorization;
  std::vector<int32_t> info;
};

}  // namespace linalgd::cli
