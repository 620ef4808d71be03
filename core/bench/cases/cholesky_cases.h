#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

inline constexpr char kCholeskyCase[] = "large_cholesky_batch";

// Cholesky of batches of large matrices.
absl::Status RunCholeskyCases(Harness& harness);

}  // namespace linalgd::bench
