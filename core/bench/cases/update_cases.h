#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

// A Cholesky's update and downdate by one vector, and its append of one row, beside factorizing
// again.
absl::Status RunUpdateCases(Harness& harness);

}  // namespace linalgd::bench
