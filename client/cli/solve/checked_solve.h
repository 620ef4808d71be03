// A solve that chooses its method, scales, refines and checks, as LAPACK's expert drivers do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/solve/accuracy.h"
#include "linalgd/client.h"

namespace linalgd::cli {

struct Problem {
  // What messages call the matrix.
  std::string name;
  // Finite f64, or c128 if `dtype` is complex: [count, m, n], which is not empty, and [count, m,
  // k].
  HostArray a;
  HostArray b;
  // The precision to compute in.
  DType dtype;
  // If empty, it is chosen by the shape and symmetry of the matrices.
  std::optional<Method> method;
  // Only warns of dependent columns, a bad residual, or a matrix of a batch that fails.
  bool force = false;
  // Whether these real arrays stand for complex ones: see embedding.h.
  bool embedded = false;
};

// Each figure is that of the worst matrix and column.
struct Solution {
  // [count, n, k] of f64 or c128, with values that the problem's dtype holds exactly. NaN for a
  // matrix that failed.
  HostArray x;
  Method method = Method::kLu;
  // Whether the condition number is that of an unevenly scaled matrix.
  bool scaled = false;
  double condition = 0;
  // Per matrix, after a spectral method, and the tolerance that decides them.
  std::vector<int64_t> ranks;
  double tolerance = 0;
  // In 1-norms: |b - A x| / |b|, and LAPACK's ratio, which must stay below 30.
  double residual = 0;
  double ratio = 0;
  int refinements = 0;
  Digits digits;
};

absl::StatusOr<Solution> SolveAndCheck(Session& session, Problem problem);

}  // namespace linalgd::cli
