#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

inline constexpr const char* kProductCases[] = {"batched_matmul", "batched_matmul_broadcast",
                                                "batched_matmul_transposed", "tall_gram",
                                                "tall_matmul"};

// Products of batches of small matrices, and of tall ones.
absl::Status RunProductCases(Harness& harness);

}  // namespace linalgd::bench
