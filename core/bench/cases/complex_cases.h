#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

// Batched LU and Cholesky in c64 and c128.
absl::Status RunComplexCases(Harness& harness);

}  // namespace linalgd::bench
