// The passes over a graph. Each takes time in proportion to its steps.
#pragma once

#include "core/program/graph.h"

namespace linalgd::core {

// Drops the steps that affect no result and nothing that outlives a call, unless they may fail.
void DropUnused(Graph& graph);

// Says when each value is released. The last pass.
void PlanLifetimes(Graph& graph);

}  // namespace linalgd::core
