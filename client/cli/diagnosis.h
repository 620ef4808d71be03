// Why a factorization cannot be trusted, in words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "linalgd/factorization.h"

namespace linalgd::cli {

// Refuses if any of `info` is not 0, with the cause for the first such matrix. `line` is what the
// user calls a column of the factorized matrix: "row", if that is a transpose.
absl::Status CheckInfo(Method method, const std::vector<int32_t>& info,
                       const char* line = "column");

// Per matrix.
struct Conditioning {
  // Infinite for one that failed. After a spectral method, that of the values that count.
  std::vector<double> conditions;
  // After a spectral method: how many values lie above the default tolerance.
  std::vector<int64_t> ranks;
};
// Waits.
absl::StatusOr<Conditioning> ConditioningOf(const Factorization& factorization);

// "rank 2 of 3", with the tolerance. `ranks` are not empty.
std::string DescribeRanks(const std::vector<int64_t>& ranks, const FactorizationType& type,
                          double tolerance);

// The first of `conditions` that is above `limit`.
std::optional<int64_t> FindAbove(const std::vector<double>& conditions, double limit);
// The refusal of matrix `index`, whose columns are dependent to working precision.
absl::Status DependenceError(const std::vector<double>& conditions, int64_t index, DType dtype,
                             const char* line = "column");
// Adds how to solve with a singular matrix.
absl::Status WithSvdHint(const absl::Status& refusal);

// With `force`, prints an error as a warning and returns OK. Without, adds a hint about --force.
absl::Status UnlessForced(bool force, const absl::Status& status);

}  // namespace linalgd::cli
