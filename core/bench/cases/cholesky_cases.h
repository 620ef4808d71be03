#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

inline constexpr const char* kCholeskyCases[] = {"large_cholesky", "large_cholesky_batch",
                                                 "cholesky_plans"};

// Our large Cholesky beside the server's choice and the vendor's routines, and under other plans.
absl::Status RunCholeskyCases(Harness& harness);

}  // namespace linalgd::bench
