// A solve that chooses its method, scales, refines and checks, as LAPACK's expert drivers do.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "linalgd/client.h"

namespace linalgd::cli {

struct Problem {
  // What messages call the matrix.
  std::string name;
  // Finite matrices of f64: [m, n] with m >= n, and [m, k].
  HostArray a;
  HostArray b;
  // The precision to compute in.
  DType dtype;
  // If empty, it is chosen by the shape and symmetry of the matrix.
  std::optional<Method> method;
  // Only warns of a huge condition number or a bad residual.
  bool force = false;
};

struct Solution {
  // [n, k] of f64, with values that the problem's dtype holds exactly.
  HostArray x;
  Method method = Method::kLu;
  // Whether the condition number is that of an unevenly scaled matrix.
  bool scaled = false;
  double condition = 0;
  // For the worst column, in 1-norms: |b - A x| / |b|, and LAPACK's ratio, which must stay
  // below 30.
  double residual = 0;
  double ratio = 0;
  int refinements = 0;
};

absl::StatusOr<Solution> SolveAndCheck(Session& session, const Problem& problem);

}  // namespace linalgd::cli
