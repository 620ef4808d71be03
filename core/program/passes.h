// The passes over a graph, in their order. Each takes time in proportion to the ops.
#pragma once

#include "core/program/graph.h"

namespace linalgd::core {

// Drops the steps that affect no result and nothing that outlives a call, unless they may fail.
void DropUnused(Graph& graph);

// Puts elementwise steps into the elementwise steps and the reductions that read them. That moves
// reads to a later time, so it is done only where nothing writes in between, and where the program
// then needs no more memory than its source.
void Fuse(Graph& graph);

// Makes each sum of a few floats an elementwise step, which another Fuse can put into its readers.
// Returns whether there was one.
bool UnrollShortSums(Graph& graph);

// Makes one step of consecutive elementwise steps that create arrays of one shape, if each reads
// those of the others at its own place. This too keeps within the memory of the source.
void Join(Graph& graph);

// Says when each value gets its memory, and when it is released. Adds the formulas' views to
// those of the parameters.
void PlanLifetimes(Graph& graph);

}  // namespace linalgd::core
