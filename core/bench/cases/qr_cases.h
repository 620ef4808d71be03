#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

inline constexpr const char* kQrCases[] = {"large_qr", "large_qr_solve", "large_least_squares"};

// QR of large square and tall matrices, alone and in batches.
absl::Status RunQrCases(Harness& harness);

}  // namespace linalgd::bench
