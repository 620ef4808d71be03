// The formulas of the ops that can be fused. Each function takes a step that has its reads, in the
// order of the operands, and its target. It leaves the step as it is if the op has no formula.
#pragma once

#include "core/program/graph.h"
#include "server/ops/array_ops.h"

namespace linalgd::server {

void AddFormula(const BoundCreateBuffer& op, core::Step& step);
void AddFormula(const BoundFill& op, core::Step& step);
void AddFormula(const BoundScal& op, core::Step& step);
void AddFormula(const BoundCopy& op, core::Step& step);
void AddFormula(const BoundMap& op, core::Step& step);
void AddFormula(const BoundReduce& op, core::Step& step);

}  // namespace linalgd::server
