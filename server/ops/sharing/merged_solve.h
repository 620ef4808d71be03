#pragma once

#include "absl/status/status.h"
#include "server/ops/context.h"
#include "server/ops/factorization_ops.h"

namespace linalgd::server {

// Admits and runs a solve with a published factorization: in one pass with others that wait for it,
// where that gives the same bits, and else by itself. `context` has a `sharing`.
absl::Status RunPublishedSolve(RunContext& context, const BoundSolve& op, v1::Result& result);

}  // namespace linalgd::server
