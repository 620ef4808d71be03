#pragma once

#include "absl/status/status.h"
#include "core/cuda/linalg/spectral/piece.h"

namespace linalgd::core {

// The SVD with vectors of f32 matrices, from the eigenvectors V of A^T A and the QR of A V, both in
// f64. Whatever A's rank, R is diagonal to the root of f64's epsilon, which is less than f32's.
// Where f64 is quick, that beats the vendor's polar decomposition, which also perturbs many f32
// matrices by more than rounding would. Leaves signs on the values, and the judging to Probe.
absl::Status SvdByGram(const Piece<float>& p);

}  // namespace linalgd::core
