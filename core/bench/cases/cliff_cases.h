#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

inline constexpr const char* kCliffCases[] = {"lu_cliffs", "cholesky_cliffs", "qr_cliffs"};

// What one more row, column or matrix costs at each switch between kernels, from order 128 up.
absl::Status RunCliffCases(Harness& harness);

}  // namespace linalgd::bench
