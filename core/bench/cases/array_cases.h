#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

// Comparisons, mixed dtypes, short rows, scans, sorts, masks and random numbers, on 1 GiB.
absl::Status RunArrayCases(Harness& harness);

}  // namespace linalgd::bench
