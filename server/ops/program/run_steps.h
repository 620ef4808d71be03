#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "server/ops/program/frame.h"

namespace linalgd::server {

// Runs the steps of the program `handle` on `frame`, which has its arguments and what it holds.
//
// The first call in a session runs each step by itself, and plans segments from what the steps
// need. Later calls replay those. Checks are deferred until the end, or until a step is long or
// writes to what outlives the call. The failure is always the one that the ops would have had.
absl::Status RunSteps(RunContext& context, uint64_t handle, const Recipe& recipe, Frame& frame);

}  // namespace linalgd::server
