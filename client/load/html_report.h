#pragma once

#include <string>
#include <vector>

#include "client/load/results.h"

namespace linalgd::load {

// A page that needs no other file and runs no script: for each sweep, a plot of latency against
// throughput, the table and what failed. `ending` is what cut the run short, or OK.
std::string HtmlReport(const Target& target, const std::vector<Sweep>& sweeps,
                       const Thresholds& thresholds, const absl::Status& ending);

}  // namespace linalgd::load
