#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

// The cases that pass once over 1 GiB, and the cost of a launch.
absl::Status RunStreamingCases(Harness& harness);

}  // namespace linalgd::bench
