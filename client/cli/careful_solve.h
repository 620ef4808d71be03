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
  // Nothing means that the matrix decides.
  std::optional<Method> method;
  // Makes warnings of a huge condition number and a bad residual.
  bool force = false;
};

struct Solution {
  // [n, k] of f64, with values that the problem's dtype holds exactly.
  HostArray x;
  Method method = Method::kLu;
  // Whether the condition number is that of an unevenly scaled matrix.
  bool scaled = false;
  double condition = 0;
  // For the worst column, in 1-norms: |b - A x| / |b|, and the ratio that is held to 30.
  double residual = 0;
  double ratio = 0;
  int refinements = 0;
};

absl::StatusOr<Solution> SolveCarefully(Session& session, const Problem& problem);

}  // namespace linalgd::cli
