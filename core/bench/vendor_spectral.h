#pragma once

#include <string>
#include <vector>

#include "core/bench/harness.h"

namespace linalgd::bench {

// One of cuSOLVER's ways to decompose a batch, on data of its own, with every workspace allocated
// beforehand.
struct SpectralBaseline {
  std::string name;
  TimedCall call;
  // What its time must be multiplied by, if it does only some of the matrices.
  double scale = 1;
};

// The ways that suit contiguous `a` [count, n, n], which must outlive them. `large` picks the
// routines for one large matrix.
absl::StatusOr<std::vector<SpectralBaseline>> SpectralBaselines(Harness& harness, Method method,
                                                                const core::View& a, bool large);

}  // namespace linalgd::bench
