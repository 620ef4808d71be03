#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

// The cases of one large matrix: its factorizations, solves against them, and a tall fit.
absl::Status RunLargeCases(Harness& harness);

}  // namespace linalgd::bench
