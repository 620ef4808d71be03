// About how long a bound op keeps a device busy, in the flops that a fast GPU's products do in that
// time. It decides whether the op is long. Long ops are then timed, so for them a factor of a few
// does not matter. The figures are fitted to docs/performance.md, in f64.
#pragma once

#include <algorithm>
#include <variant>

#include "core/array/op_rules.h"
#include "server/ops/array_ops.h"
#include "server/ops/factorization_ops.h"
#include "server/ops/index_ops.h"
#include "server/ops/sharing/device_profile.h"
#include "server/ops/transfer_ops.h"
#include "server/ops/update_ops.h"

namespace linalgd::server {

// What a GPU computes in the time that it takes to move one element.
inline constexpr double kFlopsPerElement = 100;
// Of a sort or a search in a large array.
inline constexpr double kBisectionSteps = 20;

inline double Elements(const Shape& shape) { return static_cast<double>(ElementCount(shape)); }
inline const Shape& ShapeOf(const core::View& view) { return view.shape(); }
inline const Shape& ShapeOf(const core::MutableView& view) { return view.shape(); }
inline const Shape& ShapeOf(const TargetView& target) { return target.view.shape(); }
inline const Shape& ShapeOf(const Input& input) {
  const auto* const view = std::get_if<core::View>(&input.source);
  return view != nullptr ? view->shape() : std::get<InlineArray>(input.source).type.shape;
}
inline const Shape& ShapeOf(const Output& output) {
  const auto* const target = std::get_if<TargetView>(&output.target);
  return target != nullptr ? ShapeOf(*target) : output.type.shape;
}

// The moving of the operands, the output and the factorization that `op` has.
template <typename Bound>
double Traffic(const Bound& op) {
  double elements = 0;
  if constexpr (requires { ShapeOf(op.x); }) elements += Elements(ShapeOf(op.x));
  if constexpr (requires { ShapeOf(op.a); }) elements += Elements(ShapeOf(op.a));
  if constexpr (requires { ShapeOf(op.b); }) elements += Elements(ShapeOf(op.b));
  if constexpr (requires { ShapeOf(op.mask); }) elements += Elements(ShapeOf(op.mask));
  if constexpr (requires { ShapeOf(op.source); }) elements += Elements(ShapeOf(op.source));
  if constexpr (requires { ShapeOf(op.output); }) elements += Elements(ShapeOf(op.output));
  if constexpr (requires { op.factorization->type(); }) {
    elements += Elements(op.factorization->type().input.shape);
  }
  return kFlopsPerElement * elements;
}

// Of making or applying a factorization, for each element of the array that takes part.
inline double FlopsPerEntry(const FactorizationType& type) {
  return 2.0 * static_cast<double>(std::min(type.rows(), type.columns()));
}

// An op whose work is far from one pass over its arrays has an overload.
template <typename Bound>
double Work(const Bound& op) {
  return Traffic(op);
}
double Work(const BoundMatmul& op);
double Work(const BoundFactorize& op);
double Work(const BoundUpdate& op);
double Work(const BoundAppend& op);
double Work(const BoundSolve& op);
// Of a solve with `sides` right-hand sides for each matrix.
double SolveWork(const FactorizationType& type, int64_t sides);
double Work(const BoundExtract& op);
double Work(const BoundLogdet& op);
double Work(const BoundRcond& op);
inline double Work(const BoundInfo& op) { return kFlopsPerElement * Elements(ShapeOf(op.output)); }
// It only opens a window.
inline double Work(const BoundBeginRead& /*op*/) { return 0; }
inline double Work(const BoundSort& op) { return kBisectionSteps * Traffic(op); }
inline double Work(const BoundSearch& op) { return kBisectionSteps * Traffic(op); }
inline double Work(const BoundTake& op) { return kFlopsPerElement * Elements(ShapeOf(op.output)); }
inline double Work(const BoundPut& op) {
  // Each place that the indices pick has all of the axes behind theirs.
  double picked = 1;
  for (const Input& index : op.indices) picked = std::max(picked, Elements(ShapeOf(index)));
  const Shape& shape = op.x.shape();
  for (size_t axis = op.indices.size(); axis < shape.size(); ++axis) picked *= shape[axis];
  return kFlopsPerElement * picked;
}

// An op that is no pass over its arrays has an overload.
template <typename Bound>
OpKind KindOf(const Bound& /*op*/) {
  return OpKind::kPass;
}
inline OpKind KindOf(const BoundMatmul& /*op*/) { return OpKind::kProduct; }
inline OpKind KindOf(const BoundSolve& /*op*/) { return OpKind::kProduct; }
inline OpKind KindOf(const BoundExtract& /*op*/) { return OpKind::kProduct; }
inline OpKind KindOf(const BoundUpdate& /*op*/) { return OpKind::kSteps; }
OpKind KindOf(const BoundFactorize& op);
OpKind KindOf(const BoundRcond& op);

template <typename Bound>
Cost CostOf(const Bound& op) {
  return {Work(op), KindOf(op)};
}

}  // namespace linalgd::server
