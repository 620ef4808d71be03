#pragma once

#include "absl/status/status.h"
#include "core/bench/harness.h"

namespace linalgd::bench {

// Factorizations and solves of batches of small matrices, beside the vendor's batched routines.
absl::Status RunBatchedCases(Harness& harness);

}  // namespace linalgd::bench
