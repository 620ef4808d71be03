// Why a factorization cannot be trusted, in words.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "linalgd/factorization.h"

namespace linalgd::cli {

// Refuses if any of `info` is not 0, with the cause for the first such matrix.
absl::Status CheckInfo(Method method, const std::vector<int32_t>& info);

// The largest condition number among the matrices of `factorization`. Waits.
absl::StatusOr<double> WorstCondition(const Factorization& factorization);

// Refuses a condition number above 1 / eps, which leaves no digit of a solution certain.
absl::Status CheckCondition(double condition, DType dtype);

// With `force`, prints an error as a warning and returns OK. Without, adds a hint about --force.
absl::Status UnlessForced(bool force, const absl::Status& status);

}  // namespace linalgd::cli
