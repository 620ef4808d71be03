// What the factors of a matrix can still tell apart. Random vectors here have a fixed seed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/solve/scaled_matrix.h"

namespace linalgd::cli {

// The first matrix whose columns (or rows, if it is wide) are dependent as far as its factors can
// tell. `conditions` has one number per matrix. Not for spectral methods.
//
// Rounding gives a dependent matrix factors whose condition number is anywhere around 1 / eps, and
// far below with many rows. So where that is possible, this solves for known vectors z from A z. No
// factors, however they were rounded, recover the part of z that A maps to zero.
absl::StatusOr<std::optional<int64_t>> FindDependent(Session& session, const ScaledMatrix& matrix,
                                                     const std::vector<double>& conditions);

// Estimates of the correct digits of a solution, for the worst of its columns.
struct Digits {
  // Of the least accurate element that is not exactly zero, and of the largest.
  int every = 0;
  int largest = 0;
};

// A solution of the scaled system, as [count, n, k].
struct ScaledSolution {
  const HostArray& y;
  // The 2-norms of the right-hand sides and of their residuals.
  const Norms& rhs_lengths;
  const Norms& residual_lengths;
  // The relative size of the changes to A and b that explain y.
  double backward_error;
  // Per matrix: its condition number if it has a null space, which those changes turn; or else 0.
  std::vector<double> null_space_conditions;
  // Whether each two rows of y are the parts of one complex number.
  bool paired = false;
};

// By the first-order effect of those changes on each element. For least squares that has a term in
// the residual times the square of the condition number.
absl::StatusOr<Digits> EstimateDigits(Session& session, const ScaledMatrix& matrix,
                                      const ScaledSolution& solution);

}  // namespace linalgd::cli
