#pragma once

#include "core/bench/harness.h"

namespace linalgd::bench {

// How long one stream takes for ten means, each fetched, while another factorizes a huge matrix.
absl::Status RunSharingCase(Harness& harness);

}  // namespace linalgd::bench
