// Checks the vendor's eigh and SVD on one random vector, for the price of a few passes over each
// matrix. cuSOLVER can give vectors that are far from orthogonal with `info` 0, as for a matrix of
// ones.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/buffer.h"

namespace linalgd::core {

// What should be A = U diag(values) V^H, for matrices [count, n, n] whose largest element is near
// 1, and real values [count, n]. With `lower`, `a` is zero above its diagonal and stands for the
// Hermitian matrix.
struct Decomposition {
  View a;
  bool lower;
  View u;
  View values;
  View v;
  View info;  // i32 [count], as the vendor has set it.
};

inline constexpr double kWorstRatio = 1e30;

// For each matrix the largest of the residual and the losses of orthogonality, in units of
// n * eps. It is kWorstRatio at most, and where `info` is not 0. Waits for the device.
absl::StatusOr<std::vector<double>> Probe(Stream& stream, const Decomposition& d);

}  // namespace linalgd::core
