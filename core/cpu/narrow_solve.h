// Triangular solves with one large matrix and a few right-hand sides.
#pragma once

#include "absl/status/status.h"
#include "core/linalg/factors.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// Whether SolveNarrow takes x [count, n, k]: f32 or f64, with count 1, n from 288 and k up to 16.
bool IsNarrowSolve(const View& x);

// As LinalgPrimitives::TriangularSolve. Unlike with trsm, the bits of a column depend neither on
// the other columns nor on their number, which the server relies on when it merges solves.
absl::Status SolveNarrow(Stream& stream, const Triangle& triangle, const MutableView& x);

}  // namespace linalgd::core
