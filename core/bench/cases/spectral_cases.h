#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

// Eigh and SVD with their vectors, of batches and of one large matrix.
absl::Status RunSpectralCases(Harness& harness);

}  // namespace linalgd::bench
